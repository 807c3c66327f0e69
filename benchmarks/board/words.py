"""What both sides are asked. It imports nothing, since a peer's script is timed from its start."""

LABELS = ["computers", "law", "politics", "science", "poetry"]
SWEEPS = 200
SUBJECTS = "marriage,debugging,lawyers,getting old,money,the universe,cats,elections,beer,hard work"
QUERIES = [f"{kind} about {own}" for kind in ("a joke", "advice", "a poem") for own in SUBJECTS.split(",")]


def lines_of(path):
    return path.read_text().splitlines()
