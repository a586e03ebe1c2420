from workspace_agents import load_agent


class Agent:
    """Each member trades on its own, in private. This agent takes the side that most are on."""

    params = {
        "agree_pct": {"default": 51, "min": 51, "max": 100, "help": "Of the members, at least."},
    }

    def initialize(self, context: dict) -> None:
        # Replace these templates with your own code agents, by name: load_agent("My agent").
        # Each runs with its saved parameters.
        self.members = [
            load_agent("template:sma_crossover"),
            load_agent("template:long_only_ma"),
            load_agent("template:breakout"),
        ]
        self.needed = len(self.members) * context["params"]["agree_pct"] / 100
        self.positions = dict.fromkeys(context["symbols"], 0.0)
        self.votes: dict[str, list[int]] = {}

    def on_bar(self, bar: dict) -> dict:
        symbol = bar["symbol"]
        for member in self.members:
            member.on_bar(bar)
        votes = self.votes[symbol] = [member.stance(symbol) for member in self.members]
        longs, shorts, position = votes.count(1), votes.count(-1), self.positions[symbol]

        if position > 0 and longs < self.needed:
            action = "sell"
        elif position < 0 and shorts < self.needed:
            action = "cover"
        elif not position and max(longs, shorts) >= self.needed:
            action = "buy" if longs > shorts else "short"
        else:
            return {"action": "hold"}
        return {"action": action, "reason": f"of {len(votes)}, {longs} long and {shorts} short"}

    def on_fill(self, fill: dict) -> None:
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        members = [member.name for member in self.members]
        return {"members": members, "votes": self.votes, "positions": self.positions}
