"""What a tenant's unit may declare, and as whom it acts."""
