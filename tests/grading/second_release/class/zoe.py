def weighted_sum(values, weight):
    return weight + sum(values)
