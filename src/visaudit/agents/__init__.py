"""The parts of an agent that belong to no one study."""
