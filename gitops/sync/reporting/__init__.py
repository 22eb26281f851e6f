"""What a sync did: its report, the stored status, and Events."""
