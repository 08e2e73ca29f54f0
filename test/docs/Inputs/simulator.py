import numpy as np

np.save("table.npy", np.arange(8, dtype=np.float32).reshape(4, 2))
np.save("ids.npy", [3, 0])
