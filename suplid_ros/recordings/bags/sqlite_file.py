"""rosbag2's db3 files, read directly so that one cut off by a power loss gives what it has."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from suplid_ros.recordings.records import Message, Topic


def index(path: Path) -> Counter[Topic]:
    with closing(_connect(path)) as database:
        counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        return Counter({topic: counts.get(id, 0) for id, topic in _topics(database).items()})


def times(path: Path, topic: str) -> list[int]:
    with closing(_connect(path)) as database:
        query = "SELECT timestamp FROM messages JOIN topics ON topics.id = topic_id WHERE name = ?"
        return [time for (time,) in database.execute(f"{query} ORDER BY messages.id", [topic])]


def messages(path: Path, topics: Collection[str], indexed: bool, since: int) -> Iterator[Message]:
    with closing(_connect(path)) as database:
        if not indexed:  # Lets SQLite open a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
        wanted = {id: t for id, t in _topics(database).items() if t.name in topics or not topics}
        order = "timestamp" if indexed else "id"
        rows = database.execute(
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({', '.join('?' * len(wanted))}) "
            + ("AND timestamp >= ? " if since else "")
            + f"ORDER BY {order}",
            [*wanted, since] if since else list(wanted),
        )
        for topic_id, time, data in rows:
            yield Message(wanted[topic_id], time, data)


def _connect(path: Path) -> sqlite3.Connection:
    # `immutable` keeps SQLite from writing beside the bag, but would skip a crash's journal.
    journal = Path(f"{path}-wal")
    mode = "mode=ro" if journal.exists() and journal.stat().st_size else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    return {id: Topic(*rest) for id, *rest in database.execute("SELECT id, name, type FROM topics")}
