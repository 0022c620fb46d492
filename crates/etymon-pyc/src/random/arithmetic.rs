//! Functions of nothing but arithmetic.

use fastrand::Rng;

/// A module of one function: 1 to 6 parameters, 3 to 9 assignments and a return, each with 1 to 3
/// of `+ - * /` over earlier names and integers up to 100.
pub fn arithmetic(seed: u64) -> String {
    let chance = &mut Rng::with_seed(seed);
    let mut names = Vec::from_iter((0..chance.u32(1..=6)).map(|number| format!("p{number}")));
    let mut text = format!("def function({}):\n", names.join(", "));
    for number in 0..chance.u32(3..=9) {
        let operators = chance.u32(1..=3);
        text += &format!("    v{number} = {}\n", expression(chance, &names, operators));
        names.push(format!("v{number}"));
    }
    let operators = chance.u32(1..=3);
    text + &format!("    return {}\n", expression(chance, &names, operators))
}

fn expression(chance: &mut Rng, names: &[String], operators: u32) -> String {
    let Some(rest) = operators.checked_sub(1) else {
        return match chance.u32(..10) {
            0..3 => chance.u32(1..=100).to_string(),
            _ => names[chance.u32(..names.len() as u32) as usize].clone(),
        };
    };
    let on_the_left = chance.u32(..=rest);
    let [left, right] = [on_the_left, rest - on_the_left].map(|operators| {
        let operand = expression(chance, names, operators);
        if operators > 0 && chance.bool() { format!("({operand})") } else { operand }
    });
    format!("{left} {} {right}", ["+", "-", "*", "/"][chance.u32(..4) as usize])
}
