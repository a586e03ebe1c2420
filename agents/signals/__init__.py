"""Agents that decide by inbound alerts, such as TradingView sends."""
