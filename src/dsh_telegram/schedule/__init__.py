"""Jobs: their definitions, when they are due, /jobs, and the agent's tool for them."""
