"""Required labels: objects in, violations out. The check, the sync and the webhook all ask here."""
