//! `--engine neural`, with the shipped model.

use serde_json::Value;

use crate::lab::Lab;

const MODULE: &str = r#"
write('a.pyc', pyc('''
import os.path as paths
from collections import OrderedDict, deque as queue

LIMIT: int = 3
NAMES = {'a': 1, 'b': [2, 3, 4], 'c': (5, None)}

class Shelf(dict, metaclass=type):
    @staticmethod
    def load(name, mode='r' + paths.sep, *, strict: bool = not LIMIT):
        try:
            with open(name, mode=mode) as file:
                rows = [line.strip() for line in file if line and line[0] != '#']
        except (OSError, KeyError) as error:
            raise ValueError(f'{name!r}: {error}') from error
        for number, row in enumerate(rows):
            if 0 < number < LIMIT or row.startswith('x'):
                yield sorted(row, key=lambda it: -len(it)), row[1:] if strict else None

def mean(a, b):
    total = (a + b) * 2
    return total / 4 - a
'''))"#;

fn functions(document: &Value) -> &[Value] {
    document["functions"].as_array().unwrap()
}

#[test]
fn the_model_writes_a_module_that_verifies_in_every_version() {
    for lab in Lab::each(MODULE) {
        let document = &lab.decompile("a.pyc --engine neural", 0)[0];
        let source = lab.read("out/a.py");
        assert_eq!(document["verdict"], "verified", "{source}");
        assert!(functions(document).iter().all(|it| it["engine"] == "neural"), "{document}");
        assert!(source.contains("total = (a + b) * 2") && !source.contains("a model"), "{source}");
    }
}

#[test]
fn statements_and_rows_of_any_length_are_translated_in_pieces() {
    let lab = Lab::new(
        "
row = lambda form: ', '.join(form.format(n) for n in range(150))
write('a.pyc', pyc(f'''
from m import {row('n{0}')}
table = {{{row('k{0}: f(x.a{0})')}}}
numbers = [{row('{0}')}]
call(first, {row('key{0}=x[{0}]')})
spread(*first, {row('key{0}=x')}, **rest)
more = [*first, {row('n{0}')}], {{**first, {row('k{0}: x')}}}
lazy = tuple(f({row('x.a{0}')}) for x in y)
chain = x{'.f(y + 1)' * 60}
'''))",
    );
    assert_eq!(lab.decompile("a.pyc --engine neural", 0)[0]["verdict"], "verified");
}

#[test]
fn an_answer_that_was_not_checked_is_marked() {
    let lab = Lab::new(MODULE);
    let document = &lab.decompile("a.pyc --engine neural --no-verify", 0)[0];
    assert_eq!(document["verdict"], "unchecked");
    let marks = lab.read("out/a.py").matches("# written by a model, and not checked").count();
    assert_eq!(marks, 4, "the module, the class and its method, and the function");
}

#[test]
fn the_rules_do_not_stand_in_for_a_model_that_knows_nothing() {
    let lab = Lab::new(&format!(
        "{MODULE}
for split in ['training', 'validation']:
    write(f'pairs/{{split}}.jsonl', '{{\"input\": \"<statement> load0 POP\", \"output\": \"load0\"}}')
write('recipe.toml', '''
longest = {{ input = 9, output = 9 }}
validation_pairs = 1
schedule = {{ steps = 1, batch = 1, learning_rate = 0.01, weight_decay = 0.0, validate_every = 1 }}
model.architecture = 'decoder-only'
model.output_scale = 1.0
model.decoder = {{ layers = 1, width = 16, heads = 2, inner = 16, activation = 'relu' }}
''')"
    ));
    let trained = lab.run("train translator pairs -o blank --recipe recipe.toml");
    assert_eq!(trained.status, 0, "{}", trained.stderr);
    let document =
        &lab.decompile("a.pyc --engine neural --model blank/translator.safetensors", 1)[0];
    assert!(functions(document).iter().all(|it| it["verdict"] == "failed"), "{document}");
    assert!(functions(document).iter().all(|it| it["engine"] == "neural"), "{document}");

    let document = &lab.decompile("a.pyc --force --model blank/translator.safetensors", 0)[0];
    assert!(functions(document).iter().all(|it| it["engine"] == "rules"), "{document}");
}
