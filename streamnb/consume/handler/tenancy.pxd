cpdef tenant_of(dict event, feature)
cpdef str scope(str name)
cpdef scoped(key, name)
