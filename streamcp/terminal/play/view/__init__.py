"""The live view: events fold into scenes, a scene is drawn as a screen, and keys pick the scene."""
