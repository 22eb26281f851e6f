"""What every long-running process needs: its log, and settings that follow their source."""
