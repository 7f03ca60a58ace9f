"""The training calls of the nnfw API, as a user strings them together."""

import ctypes

SQUARED_ERROR, CROSS_ENTROPY = 1, 2
MEAN, SUM = 1, 2
SGD, ADAM = 1, 2
ALL = -1


class TrainInfo(ctypes.Structure):
    _fields_ = (
        ("learning_rate", ctypes.c_float),
        ("batch_size", ctypes.c_uint32),
        ("loss", ctypes.c_int),
        ("reduction", ctypes.c_int),
        ("optimizer", ctypes.c_int),
        ("learners", ctypes.c_int32),
    )


def settings_of(session, status=0):
    info = TrainInfo()
    session.train_get_traininfo(ctypes.byref(info), status=status)
    return tuple(getattr(info, name) for name, _ in info._fields_)


def configure(session, batch_size, optimizer=SGD, learners=ALL, status=0):
    info = TrainInfo(1 / 64, batch_size, SQUARED_ERROR, MEAN, optimizer, learners)
    session.train_set_traininfo(ctypes.byref(info), status=status)


def feed(session, inputs, expected):
    session.buffers += [inputs, expected]
    session.train_set_input(0, ctypes.c_void_p(inputs.ctypes.data), None)
    session.train_set_expected(0, ctypes.c_void_p(expected.ctypes.data), None)


def start(session, inputs, expected, **settings):
    configure(session, len(inputs), **settings)
    session.train_prepare()
    feed(session, inputs, expected)
    return session


def step(session, updates=True):
    """Return the loss."""
    session.train(ctypes.c_bool(updates))
    loss = ctypes.c_float()
    session.train_get_loss(0, ctypes.byref(loss))
    return loss.value
