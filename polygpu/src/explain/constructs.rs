//! OpenMP's device constructs, in words.

use polygpu_cfront::{ConstructSynopsis, Motion, MovedItem};

use super::{Fact, Region};

pub fn describe(construct: &ConstructSynopsis) -> Region {
    let such = |motions: &[Motion]| -> Vec<String> {
        construct.items.iter().filter(|item| motions.contains(&item.motion)).map(item).collect()
    };
    let is_counted =
        |item: &MovedItem| !item.always && matches!(item.motion, Motion::ToDevice | Motion::ToHost | Motion::BothWays);
    let counted = "whatever of these a `target data` or `target enter data` keeps on the GPU at the time";
    let facts = [
        Fact::new("Copied to the GPU", such(&[Motion::ToDevice, Motion::BothWays])),
        Fact::new("Copied back", such(&[Motion::ToHost, Motion::BothWays])),
        Fact::new("Given room, not copied", such(&[Motion::Allocated])),
        Fact::new("Released", such(&[Motion::Released])),
        Fact::new("Must be on the GPU already", such(&[Motion::Expected])),
        Fact::new("Not copied", construct.items.iter().any(is_counted).then(|| counted.to_owned())),
    ];
    Region {
        line: construct.loc.line,
        title: format!("OpenMP `{}`", construct.directive),
        facts: facts.into_iter().flatten().collect(),
        kernels: Vec::new(),
        schedule: Vec::new(),
    }
}

fn item(item: &MovedItem) -> String {
    match item.motion {
        Motion::Expected => format!("what `{}` points to", item.text),
        _ if item.is_implicit => format!("`{}`, which no `map` clause names", item.text),
        _ => format!("`{}`", item.text),
    }
}
