"""What one patch or one replacement does to one object."""
