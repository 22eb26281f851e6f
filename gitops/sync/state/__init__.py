"""What an instance keeps in the cluster."""
