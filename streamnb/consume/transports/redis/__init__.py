from .sink import BrokerSink
from .source import BrokerSource

__all__ = ["BrokerSink", "BrokerSource"]
