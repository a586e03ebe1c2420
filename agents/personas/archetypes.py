from typing import NamedTuple


class Archetype(NamedTuple):
    key: str
    name: str
    interval: str
    # It decides once in this many bars.
    cadence: int
    summary: str
    posture: str


ARCHETYPES = {
    each.key: each
    for each in (
        Archetype(
            *("scalper", "Scalper", "1m", 1),
            "Many small trades, held for minutes.",
            "Take small, quick moves and hold for minutes. Keep stops tight. Trade only when the "
            "move that you expect is several times the cost of getting in and out.",
        ),
        Archetype(
            *("day_trader", "Day Trader", "5m", 3),
            "A few trades a day, none held overnight.",
            "Trade the day's main moves, a few times at most. Aim to be flat before the session "
            "ends, and open nothing in its last half hour.",
        ),
        Archetype(
            *("swing_trader", "Swing Trader", "1d", 1),
            "Holds for days, from one swing to the next.",
            "Hold for days to a few weeks. Enter on pullbacks within a larger move, with the stop "
            "beyond the last swing, and ignore the noise in between.",
        ),
        Archetype(
            *("position_trader", "Position Trader", "1d", 5),
            "Holds for months, and looks once a week.",
            "Hold for months. Follow the long trend, use wide stops, build positions in steps, and "
            "change them rarely.",
        ),
        Archetype(
            *("news_trader", "News Trader", "15m", 1),
            "Acts on fresh company news and economic releases.",
            "Act on fresh news and releases that the price has not yet absorbed. Without a "
            "catalyst, or when news is unavailable, open nothing.",
        ),
        Archetype(
            *("contrarian", "Contrarian", "1d", 2),
            "Leans against panic and euphoria.",
            "Lean against the crowd when price and mood are both at an extreme. Start small, "
            "since extremes can grow, and leave when the mood has turned.",
        ),
        Archetype(
            *("mean_reversion", "Mean Reversion", "1h", 1),
            "Bets that a stretched price returns to its average.",
            "Trade a price that is stretched far from its average back toward it, and exit near "
            "the average. Stand aside in a strong trend.",
        ),
        Archetype(
            *("breakout_momentum", "Breakout/Momentum", "1h", 1),
            "Joins a price that breaks out of its range.",
            "Enter when the price leaves its recent range on strong volume. Cut a failed breakout "
            "at once, and trail the stop behind one that runs.",
        ),
    )
}
