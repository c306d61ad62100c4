"""Spares a model without tenants the Python call that would look for one."""
cimport cython

cdef extern from "Python.h":
    object bound "PyMethod_New"(object function, object instance)


@cython.final
cdef class only_with_tenants:
    """Decorates a method. A model whose `tenant` is None gets the one that it overrides."""

    cdef object method, owner, name
    cdef dict overridden  # by the model's class

    def __init__(self, method):
        self.method, self.overridden = method, {}

    def __set_name__(self, owner, name):
        self.owner, self.name = owner, name

    def __get__(self, model, kind):
        if model is None:
            return self.method
        if model.tenant is not None:
            return bound(self.method, model)
        kind = type(model)
        if (plain := self.overridden.get(kind)) is None:
            plain = self.overridden[kind] = getattr(super(self.owner, kind), self.name)
        return bound(plain, model)
