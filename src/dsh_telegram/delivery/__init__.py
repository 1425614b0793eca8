"""The poller, which fills the inbox, and the sender, which drains the outbox."""
