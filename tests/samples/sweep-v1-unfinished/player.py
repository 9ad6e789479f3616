class Player:
    def act(self, observations):
        return (observations[:, 2] > 0).astype(int)
