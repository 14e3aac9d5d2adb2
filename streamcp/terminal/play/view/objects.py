"""Nature's object x, as features to show."""

from streamcp.data.cells import Category
from streamcp.terminal.figures import amount
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.page import Feature


def features(scene: GameScene) -> list[Feature]:
    """The table's own cells, or else the vector that the players saw."""
    if scene.event is None:
        return []
    weights = _weights(scene)
    if scene.rows:
        shown = []
        for key, value in scene.rows[scene.event.number - 1].items():
            weight = weights.get(str(key), 0.0)
            if isinstance(key, Category):
                shown.append(Feature(str(key.feature), key.text, weight))
            else:
                text = f"{value:.15g}" if value % 1 == 0 else amount(value)
                shown.append(Feature(str(key), text, weight))
        return shown
    if scene.event.number != scene.round.number:  # After the snapshot, no event holds x.
        return []
    x = scene.round.x.tolist()
    names = list(scene.setup.features)
    if len(names) != len(x):
        names = [f"x{j + 1}" for j in range(len(x))]
    pairs = zip(names, x, strict=True)
    return [Feature(name, f"{value:z.2f}", weights.get(name, 0.0)) for name, value in pairs]


def _weights(scene: GameScene) -> dict[str, float]:
    weights = scene.settlement.weights if scene.settlement else None
    return {} if weights is None else dict(zip(scene.setup.weights, weights.tolist(), strict=False))
