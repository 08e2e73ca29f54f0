import numpy as np


def check():
    assert (np.load("rows.npy").T == [14, 11, 13]).all()
