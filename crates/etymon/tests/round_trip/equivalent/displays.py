x = {1, 1, 2}
y = a in {1, 1}
z = {1}
w = {1, 2}
q = [1, 2]
r = [1, 2, 3]
t = {*(1, 2, 3)}
u = [*(1, 2, 3)]
v = (*(1, 2, 3),)


for x in {1,2,3}: pass
for x in [1,2,3]: pass
for x in [a,b]: pass
print(a in [b,c], a in [1], a not in [], [i for i in [1,2]], [i for i in {1,2}], [i for j in k for i in [j]])


x = {**a}
y = {**{'a': 1}}
z = {'a': 1, **{'b': 2}}
w = {**a, **{'b': 2}, 'c': 3}
v = {**{}}
u = {**a, 'b': 1, **{'c': 2}}
t = {1: 2, 1: 3}
s = {(1, 2): a, None: b}
r = {-1: a, 2 * 3: b}


x = [*a]
y = [*a, 1, 2, 3]
z = [*(1, 2), *a]
w = (1, 2, 3, *a)
v = [1, 2, 3, *a]
u = {1, 2, 3, *a}
t = [*(a, b), *c]
s = [*[a], b]
r = (*a,)
q = [*()]
