from pathlib import Path


class Player:
    def __init__(self):
        self.column = int(Path("column.txt").read_text())

    def act(self, observations):
        return (observations[:, self.column] > 0).astype(int)
