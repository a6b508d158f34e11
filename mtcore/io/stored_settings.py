"""The one migration of the settings in model files: what older formats lack, or spell otherwise."""

from typing import Any

_LACKING_IN_FORMAT_1 = {"budget": 5_000_000, "decay": 0.1, "lookahead": 0}
_LOPSIDE_NETWORKS = ("bag", "coverage", "mixture")


def current_settings(stored: dict[str, Any], format_version: int) -> dict[str, Any]:
    """A model's training settings, as today's format has them. A trainer takes only its own."""
    stored = {"loose": False} | stored
    if format_version < 2:
        stored = _LACKING_IN_FORMAT_1 | stored
    if format_version < 3 and (softmax := stored.get("softmax")):  # which also chose the network
        design = {"design": "published", "is_mixture": softmax == "mixture"}
        if softmax in _LOPSIDE_NETWORKS:
            design |= {"design": "lopside", "softmax": "nce"}
        stored = stored | design
    return stored
