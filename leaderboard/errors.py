"""The one error that the product raises on purpose."""


class LeaderboardError(Exception):
    """Input was refused or an action failed. The message names the item, the cause and the fix."""
