"""What the live view shows of a game: its scenes, panels and sentences, and a person's seat."""
