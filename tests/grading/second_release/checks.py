from hypothesis import strategies as st

inputs = st.fixed_dictionaries({"values": st.tuples(st.integers(-9, 9), st.integers(-9, 9)), "weight": st.floats(1, 2)})
