from player import Player


def learn(training):
    return Player().act
