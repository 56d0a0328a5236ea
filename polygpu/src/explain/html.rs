//! The explanation as one page that needs no other file and runs no script.

use super::{Branch, Explanation, Fact, Nest, Note, Region, Verdict, printable};

/// Text as the content of an element.
pub fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Prose, whose backquotes mark code.
pub fn prose(text: &str) -> String {
    let piece = |(position, piece): (usize, &str)| match position % 2 {
        0 => escaped(piece),
        _ => format!("<code>{}</code>", escaped(piece)),
    };
    text.split('`').enumerate().map(piece).collect()
}

impl Explanation {
    /// The same as [`Explanation::text`], with each region's schedule tree and pictures of its tiles.
    pub fn html(&self) -> String {
        let (file, summary, style) = (escaped(self.file()), self.summary(), include_str!("page.css"));
        let entries: String = self.nests.iter().enumerate().map(|(number, nest)| self.entry(number, nest)).collect();
        let nests: String = self.nests.iter().enumerate().map(|(number, nest)| self.section(number, nest)).collect();
        let others = match &self.other_notes[..] {
            [] => String::new(),
            others => format!("<section><h2>Outside the loops</h2>{}</section>\n", notes(others, self.file())),
        };
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{file}: polygpu explain</title>\n<style>\n{style}</style>\n</head>\n<body>\n\
             <header><h1>{file}</h1><p>{summary}</p></header>\n<nav aria-label=\"Loop nests\">{entries}</nav>\n\
             <main>\n{nests}{others}</main>\n</body>\n</html>\n"
        )
    }

    fn heading(&self, nest: &Nest) -> String {
        let file = if nest.file == self.file() { String::new() } else { format!(" of {}", escaped(&nest.file)) };
        let function = if nest.function.is_empty() { String::new() } else { prose(&format!("`{}`, ", nest.function)) };
        format!("{function}line {}{file}", nest.first_line())
    }

    fn entry(&self, number: usize, nest: &Nest) -> String {
        format!("<a href=\"#nest{number}\" class=\"{}\">{}</a>\n", standing(nest).0.name(), self.heading(nest))
    }

    fn section(&self, number: usize, nest: &Nest) -> String {
        let (verdict, words) = standing(nest);
        let regions: String = nest.regions.iter().map(region).collect();
        let notes = match &nest.notes[..] {
            [] => String::new(),
            own => format!("<h3>Notes</h3>{}", notes(own, &nest.file)),
        };
        format!(
            "<section id=\"nest{number}\"><h2><span>{}</span> <span class=\"badge {}\">{words}</span></h2>\n\
             <div class=\"listing\">\n{}</div>\n{regions}{notes}</section>\n",
            self.heading(nest),
            verdict.name(),
            listing(nest),
        )
    }
}

/// The colour and the words for a whole nest.
fn standing(nest: &Nest) -> (Verdict, &'static str) {
    let has = |wanted: fn(Verdict) -> bool| nest.loops.iter().any(|it| wanted(it.verdict));
    match (has(Verdict::is_offloaded), has(|verdict| verdict == Verdict::Host)) {
        (true, false) => (Verdict::Parallel, "offloaded"),
        (true, true) => (Verdict::InOrder, "partly offloaded"),
        (false, true) => (Verdict::Host, Verdict::Host.words()),
        _ if nest.regions.is_empty() => (Verdict::Unused, Verdict::Unused.words()),
        _ => (Verdict::InOrder, "OpenMP"),
    }
}

fn listing(nest: &Nest) -> String {
    let indent = |line: &str| line.chars().take_while(|it| it.is_whitespace()).count();
    let written = nest.lines.iter().map(|(_, line)| line).filter(|line| !line.trim().is_empty());
    let common = written.map(|line| indent(line)).min().unwrap_or(0);
    let (mut html, mut next) = (String::new(), nest.first_line());
    for (number, line) in &nest.lines {
        if std::mem::replace(&mut next, number.saturating_add(1)) != *number {
            html += "<span class=\"number\">⋮</span><span></span>\n";
        }
        html +=
            &format!("<span class=\"number\">{number}</span><code>{}</code>\n", marked(nest, *number, line, common));
        for judged in nest.loops_at(*number) {
            let dependence = judged.dependence.iter().map(|it| format!("<br>Dependence: {}", prose(&it.sentence)));
            html += &format!(
                "<p class=\"verdict {}\" style=\"--indent:{}\"><b>{}:</b> {}{}</p>\n",
                judged.verdict.name(),
                line.chars().take(indent(line)).skip(common).map(|it| if it == '\t' { 4 } else { 1 }).sum::<usize>(),
                prose(&judged.label(nest)),
                prose(&judged.reason),
                dependence.collect::<String>(),
            );
        }
    }
    html
}

/// A line without its first `skipped` characters, and with the accesses of dependences marked.
fn marked(nest: &Nest, number: u32, line: &str, skipped: usize) -> String {
    let accesses = nest.loops.iter().flat_map(|it| &it.dependence).flat_map(|it| [&it.earlier, &it.later]);
    let offset = |characters: usize| line.char_indices().nth(characters).map_or(line.len(), |(offset, _)| offset);
    // An access is located at its start, or at its last member.
    let span = |access: &super::Access| {
        let mut spans = line.match_indices(&access.text).map(|(start, text)| (start, start + text.len()));
        spans.find(|&(start, end)| (start..end).contains(&offset(access.place.column as usize - 1)))
    };
    let here = accesses.filter(|access| access.place.line == number && access.place.file == nest.file);
    let mut spans: Vec<(usize, usize)> = here.filter_map(span).collect();
    spans.sort_unstable();
    let (mut html, mut done) = (String::new(), offset(skipped));
    for (start, end) in spans {
        if start >= done {
            html += &format!("{}<mark>{}</mark>", escaped(&line[done..start]), escaped(&line[start..end]));
            done = end;
        }
    }
    html + &escaped(&line[done..])
}

fn region(region: &Region) -> String {
    let mut html = format!("<h3>{}, line {}</h3>\n", prose(&region.title), region.line);
    for kernel in &region.kernels {
        let picture = kernel.picture.as_ref().map(super::Picture::figures).unwrap_or_default();
        html += &format!(
            "<div class=\"kernel\"><h4>{}</h4>{}<div class=\"figures\">{picture}</div></div>\n",
            kernel.title(),
            facts(&kernel.facts),
        );
    }
    html += &facts(&region.facts);
    if !region.schedule.is_empty() {
        html += &format!(
            "<details open><summary>Schedule tree <small>Bounds are those for large sizes; t0, t1, … are the \
             compiler's own counters, and i' numbers the iterations of i.</small></summary><div class=\"tree\">{}</div></details>\n",
            tree(&region.schedule),
        );
    }
    html
}

fn facts(facts: &[Fact]) -> String {
    let fact = |Fact { topic, items }: &Fact| {
        let items: String = items.iter().map(|item| format!("<li>{}</li>", prose(item))).collect();
        format!("<dt>{topic}</dt><dd><ul>{items}</ul></dd>\n")
    };
    format!("<dl>\n{}</dl>\n", facts.iter().map(fact).collect::<String>())
}

fn tree(branches: &[Branch]) -> String {
    let (mut html, mut rest) = (String::new(), branches);
    while let [first, others @ ..] = rest {
        let children;
        (children, rest) = others.split_at(others.iter().take_while(|next| next.depth > first.depth).count());
        let class = if first.is_source { " class=\"source\"" } else { "" };
        html += &format!("<li><span{class}>{}</span>{}</li>\n", escaped(&first.text), tree(children));
    }
    if html.is_empty() { html } else { format!("<ul>{html}</ul>") }
}

fn notes(notes: &[Note], file: &str) -> String {
    let note = |note: &Note| {
        let (class, place) = (if note.is_missed { "host" } else { "parallel" }, escaped(&note.place.seen_from(file)));
        format!("<li class=\"{class}\">{place}: {} <small>[{}]</small></li>\n", prose(&note.text), note.pass)
    };
    format!("<ul class=\"notes\">\n{}</ul>\n", notes.iter().map(note).collect::<String>())
}
