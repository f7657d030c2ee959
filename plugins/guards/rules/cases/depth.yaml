name: rules near the limit of depth fit on the stack
settings:
  rules:
    - name: lists
      node: "size([[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]) == 1"
    - name: calls
      node: "int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(int(1)))))))))))))))))))))))))))))))))))))))))))))))))))))))))))) == 1"
    - name: macros
      node: "[1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, [1].all(x, true)))))))))))))))))))))))))))))"
nodes: [{metadata: {name: a}}]
expect: {verdicts: {a: accept}}
---
name: a deeper rule is refused for that
call: check-settings
settings:
  rules:
    - name: lists
      node: "size([[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]) == 1"
expect:
  error: 'rule "lists", line 1, column 1: it is more than 64 levels deep'
