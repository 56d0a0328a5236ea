//! Makes a failing program smaller, by taking out statements and calls for as long as it fails in the same way.
//!
//! It relies on the generator's layout: a statement is a line, or a line that ends in `{` up to the `}` below it.

use std::ops::Range;

pub fn shrink(text: &str, mut still_fails: impl FnMut(&str) -> bool) -> String {
    let mut lines = Vec::from_iter(text.lines());
    let join = |lines: &[&str]| lines.join("\n") + "\n";
    loop {
        let length_before = lines.len();
        // From the end, since a statement may need the declarations before it.
        for start in (0..length_before).rev() {
            let Some(statement) = statement_at(&lines, start) else { continue };
            let (before, after) = (&lines[..statement.start], &lines[statement.end..]);
            let body = lines.get(statement.start + 1..statement.end - 1).filter(|_| is_condition(lines[start]));
            let tries = Vec::from_iter([&[][..]].into_iter().chain(body).map(|kept| [before, kept, after].concat()));
            lines = tries.into_iter().find(|smaller| still_fails(&join(smaller))).unwrap_or(lines);
        }
        if lines.len() == length_before {
            return join(&lines);
        }
    }
}

fn is_condition(line: &str) -> bool {
    line.trim_start().starts_with("if (")
}

/// The lines of the statement that starts at this one, if one does.
fn statement_at(lines: &[&str], start: usize) -> Option<Range<usize>> {
    let line = lines.get(start)?;
    let indent = line.len() - line.trim_start().len();
    // A call in `main` goes as a whole, with the arrays that are made for it.
    let is_part_of_call = indent > 4 && lines[..start].iter().any(|line| line.starts_with("int main"));
    if indent == 0 || is_part_of_call || line.trim() == "}" {
        return None;
    }
    let closing = format!("{}}}", &line[..indent]);
    let length = if line.ends_with('{') { lines[start..].iter().position(|line| *line == closing)? } else { 0 };
    Some(start..start + length + 1)
}

#[test]
fn only_what_the_failure_needs_is_left() {
    let text = "void kernel(void) {
    int x = 0;
    for (;;) {
        first();
        if (x) {
            wrong(x);
        }
    }
    for (;;) {
        second();
    }
}
";
    let fails = |text: &str| text.contains("wrong(x)") && text.contains("int x");
    assert_eq!(
        shrink(text, fails),
        "void kernel(void) {\n    int x = 0;\n    for (;;) {\n            wrong(x);\n    }\n}\n"
    );
}
