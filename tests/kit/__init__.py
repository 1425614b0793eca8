"""The Bot API emulator, the scripted model, and the means to run the real bridge against them."""
