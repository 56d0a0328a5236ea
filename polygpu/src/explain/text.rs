//! The explanation for a terminal.

use super::{Explanation, Fact, Nest, Note, Region, printable};

const WIDTH: usize = 110;
/// Deeply indented prose runs past the width instead of becoming a thin column.
const NARROWEST: usize = 50;
const TAB_STOP: usize = 8;

#[derive(Default)]
struct Page(String);

impl Explanation {
    /// The source of each loop nest with the verdicts, then its kernels, transfers and checks.
    pub fn text(&self) -> String {
        let mut page = Page::default();
        page.line(&format!("{}: {}", self.file(), self.summary()));
        self.nests.iter().for_each(|nest| page.nest(nest));
        if !self.other_notes.is_empty() {
            page.line("");
            page.notes("Outside the loops", &self.other_notes, self.file());
        }
        page.0
    }
}

fn without_tabs(line: &str) -> String {
    let mut pieces = line.split('\t');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| format!("{done}{}{piece}", " ".repeat(TAB_STOP - done.chars().count() % TAB_STOP)))
}

impl Page {
    fn line(&mut self, text: &str) {
        self.0 += printable(text).trim_end();
        self.0.push('\n');
    }

    /// Wraps `text`, but not inside backquotes. Its first line follows `lead`, and the others `indent`.
    fn paragraph(&mut self, lead: &str, indent: &str, text: &str) {
        let (room, mut is_code) = (WIDTH.saturating_sub(indent.chars().count()).max(NARROWEST), false);
        let words = text.split(|character| {
            is_code ^= character == '`';
            character == ' ' && !is_code
        });
        let (mut lead, mut line) = (lead, String::new());
        for word in words {
            if !line.is_empty() && line.chars().count() + word.chars().count() > room {
                self.line(&format!("{lead}{}", std::mem::take(&mut line)));
                lead = indent;
            }
            line += &format!("{word} ");
        }
        self.line(&format!("{lead}{line}"));
    }

    fn nest(&mut self, nest: &Nest) {
        self.line("");
        let function = if nest.function.is_empty() { String::new() } else { format!(" in `{}`", nest.function) };
        self.line(&format!("{}:{}:{function}", nest.file, nest.first_line()));
        let mut next = nest.first_line();
        for (number, line) in &nest.lines {
            if std::mem::replace(&mut next, number.saturating_add(1)) != *number {
                self.line("   ... |");
            }
            self.line(&format!("{number:>6} | {}", without_tabs(line)));
            for judged in nest.loops_at(*number) {
                let before: String = line.chars().take(judged.place.column as usize - 1).collect();
                let margin = format!("       | {}", " ".repeat(without_tabs(&before).chars().count()));
                let indent = format!("{margin}  ");
                self.paragraph(&format!("{margin}^ "), &indent, &format!("{}: {}", judged.label(nest), judged.reason));
                if let Some(dependence) = &judged.dependence {
                    self.paragraph(&indent, &indent, &format!("dependence: {}", dependence.sentence));
                }
            }
        }
        nest.regions.iter().for_each(|region| self.region(region));
        if !nest.notes.is_empty() {
            self.line("");
            self.notes("  Notes", &nest.notes, &nest.file);
        }
    }

    fn region(&mut self, region: &Region) {
        self.line("");
        self.line(&format!("  {}, line {}", region.title, region.line));
        for kernel in &region.kernels {
            self.line(&format!("    {}", kernel.title()));
            self.facts(6, &kernel.facts);
        }
        self.facts(4, &region.facts);
    }

    fn facts(&mut self, depth: usize, facts: &[Fact]) {
        let margin = " ".repeat(depth);
        for Fact { topic, items } in facts {
            if let [only] = &items[..] {
                self.paragraph(&margin, &format!("{margin}  "), &format!("{topic}: {only}"));
            } else {
                self.line(&format!("{margin}{topic}:"));
                items.iter().for_each(|item| self.paragraph(&format!("{margin}  - "), &format!("{margin}    "), item));
            }
        }
    }

    fn notes(&mut self, heading: &str, notes: &[Note], file: &str) {
        self.line(heading);
        for note in notes {
            self.paragraph("    - ", "      ", &format!("{}: {}", note.place.seen_from(file), note.text));
        }
    }
}
