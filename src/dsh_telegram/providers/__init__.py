"""What the bridge asks a model's provider itself. All else goes through DSH."""
