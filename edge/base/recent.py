"""Keeping what is slow to work out, within a bound, for any thread."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

V = TypeVar("V")


class Recent(Generic[V]):
    """The latest used values, up to `most` in all by their `size`, and always the very last."""

    def __init__(self, most: float, size: Callable[[V], int] = lambda _value: 1) -> None:
        self._most, self._size, self.used = most, size, 0
        self._values: OrderedDict[Hashable, V] = OrderedDict()
        self._making: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: V) -> V:
        with self._lock:
            if key in self._values:
                self.used -= self._size(self._values.pop(key))
            self._values[key] = value
            self.used += self._size(value)
            while self.used > self._most and len(self._values) > 1:
                self.used -= self._size(self._values.popitem(last=False)[1])
        return value

    def made(self, key: Hashable, make: Callable[[], V]) -> V:
        """Threads that want the same value wait for one of them to make it."""
        with self._lock:
            making = self._making.setdefault(key, threading.Semaphore())
        with making:
            kept = self.get(key)
            return self.put(key, make()) if kept is None else kept
