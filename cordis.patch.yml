# The bundle's one row. Its `config` takes the keys in docs/configuration.md.
# The clock, ask_user_question and present are added to the bridge's own agents where the profile
# lacks them, so that nobody else's sessions change.
- insert:
    - id: telegram-bridge
      name: dsh-telegram-bridge
