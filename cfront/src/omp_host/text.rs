//! The C that calls the runtime for one construct.

use polygpu_abi::openmp::{DataCall, HOST_DEVICE, map};

use super::Host;
use super::items::Entry;
use crate::openmp::{ClauseKind, Directive, TargetRegion};
use crate::rewrite::string_literal;

/// The name of one of a construct's variables.
pub fn own(what: &str, number: usize) -> String {
    format!("__polygpu_{what}_{number}")
}

/// Whether a construct is a task that may wait for others, or be left for later.
pub fn is_task(directive: &Directive) -> bool {
    directive.clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Nowait | ClauseKind::Depend))
}

/// An offload array. It ends with a zero, since C has no empty arrays.
fn array(ty: &str, name: &str, elements: impl Iterator<Item = String>) -> String {
    let elements: String = elements.map(|element| element + ", ").collect();
    format!("{ty} {name}[] = {{ {elements}0 }}; ")
}

/// The offload arrays that are known before the program runs.
fn constant_arrays(number: usize, entries: &[Entry]) -> String {
    let types = entries.iter().map(|entry| entry.flags.to_string());
    let names = entries.iter().map(|entry| string_literal(entry.name.as_bytes()));
    array("static const long", &own("types", number), types)
        + &array("static const char *const", &own("names", number), names)
}

/// The other offload arrays, with their types.
const VARIABLE_ARRAYS: [(&str, &str); 3] = [("void *", "bases"), ("void *", "pointers"), ("long", "sizes")];

/// What an entry has in each of [`VARIABLE_ARRAYS`].
fn values(entry: &Entry) -> [String; 3] {
    [format!("(void *)({})", entry.base), format!("(void *)({})", entry.pointer), format!("(long)({})", entry.size)]
}

fn variable_arrays(number: usize, entries: &[Entry]) -> String {
    let declare = |(column, (ty, what)): (usize, (&str, &str))| {
        array(ty, &own(what, number), entries.iter().map(|entry| values(entry)[column].clone()))
    };
    VARIABLE_ARRAYS.into_iter().enumerate().map(declare).collect()
}

fn arrays(number: usize, entries: &[Entry]) -> String {
    variable_arrays(number, entries) + &constant_arrays(number, entries)
}

fn call(number: usize, kind: DataCall, entries: &[Entry]) -> String {
    let function = match kind {
        DataCall::Enter => "enter",
        DataCall::Exit | DataCall::End => "exit",
        DataCall::Update => "update",
    };
    let arrays = ["bases", "pointers", "sizes", "types", "names"].map(|what| own(what, number)).join(", ");
    format!(
        "__polygpu_omp_{function}(&{}, {}, {}, {arrays})",
        own("site", number),
        own("device", number),
        entries.len()
    )
}

pub fn wait(number: usize) -> String {
    format!("__polygpu_omp_wait({});", own("ticket", number))
}

/// What opens the body of `target data`: in it, the variables of `use_device_ptr` are others of the same names.
pub fn device_pointers(number: usize, entries: &[Entry]) -> String {
    let used = entries.iter().enumerate().filter(|(_, entry)| entry.flags & map::RETURN_ADDRESS != 0);
    let bases = own("bases", number);
    used.map(|(index, Entry { name, .. })| format!("__typeof__(&*{name}) {name} = {bases}[{index}]; ")).collect()
}

impl Host<'_> {
    fn directive(&self, number: usize) -> &Directive {
        &self.program.constructs[number].construct.directive
    }

    /// A directive among the lines of the construct, which all count as its first.
    pub(super) fn pragma(&self, number: usize, words: &str) -> String {
        let line = self.source.loc(self.directive(number).span.start).line;
        format!("\n# {line}\n#pragma omp {words}\n# {line}\n")
    }

    /// Declares where the construct is, and for which device.
    fn site(&self, number: usize) -> String {
        let directive = self.directive(number);
        let (loc, function) = (self.source.loc(directive.span.start), self.program.constructs[number].function);
        let names = [&self.source.files[loc.file as usize], &self.program.unit.functions[function].name];
        let [file, function] = names.map(|name| string_literal(name.as_bytes()));
        let named = directive.expression(&ClauseKind::Device).map(|device| format!("(long)({})", self.text(device)));
        let mut device = named.unwrap_or("__polygpu_default_device()".into());
        if let Some(condition) = directive.condition(directive.leaves[0]) {
            device = format!("({}) ? {device} : {HOST_DEVICE}", self.text(condition));
        }
        format!(
            "static const struct __polygpu_site {} = {{ {file}, {function}, {} }}; long {} = {device}; ",
            own("site", number),
            loc.line,
            own("device", number)
        )
    }

    /// Statements for a block, which start the copies. Those for the end of `target data` use those of its start.
    pub(super) fn issue(&self, number: usize, kind: DataCall, entries: &[Entry]) -> String {
        let (ticket, call) = (own("ticket", number), call(number, kind, entries));
        if kind == DataCall::End {
            return format!("{ticket} = {call};");
        }
        // A label may come just before.
        format!("; {}{}long {ticket} = {call};", self.site(number), arrays(number, entries))
    }

    /// Runs `body` as the directive's task, with the values that the arrays have now.
    fn task(&self, number: usize, more_clauses: &str, body: &str) -> String {
        let directive = self.directive(number);
        let captured = ["device", "bases", "pointers", "sizes"].map(|what| own(what, number)).join(", ");
        let mut words = format!("task firstprivate({captured}){more_clauses}");
        for clause in directive.clauses.iter().filter(|clause| clause.kind == ClauseKind::Depend) {
            words += &format!(" {}", self.text(&clause.span));
        }
        if directive.clause(&ClauseKind::Nowait).is_none() {
            words += " if(0)";
        }
        format!("{}{{ {body} }}", self.pragma(number, &words))
    }

    /// The whole of a standalone directive with `nowait` or `depend`.
    pub(super) fn data_task(&self, number: usize, kind: DataCall, entries: &[Entry]) -> String {
        let task = self.task(number, "", &format!("__polygpu_omp_wait({});", call(number, kind, entries)));
        format!("{{ {}{}{task} if (0) {{{}}} }}", self.site(number), arrays(number, entries), self.on_host(number))
    }

    /// What takes the place of a `target` directive. One brace is still open after its statement.
    pub(super) fn target(&self, number: usize, region: &TargetRegion, entries: &[Entry]) -> String {
        let [site, device, types, names] = ["site", "device", "types", "names"].map(|what| own(what, number));
        let kernel = self.kernel_index(number);
        let run = |counts: &[String], items: Vec<[String; 3]>| {
            let values = [counts, items.as_flattened()].concat().join(", ");
            format!("__polygpu_target(&{site}, {device}, {kernel}, {}, {types}, {names}, {values})", entries.len())
        };
        let count = |count: &Option<String>| count.as_ref().map_or("0".into(), |count| format!("(long)({count})"));
        let shape = &region.launch;
        let teams = if shape.has_teams { count(&shape.num_teams) } else { "1".into() };
        let counts = [teams, count(&shape.thread_limit), count(&shape.num_threads), count(&shape.trip_count)];
        let offload = if is_task(self.directive(number)) {
            self.target_task(number, entries, counts, run)
        } else {
            format!("{} = {};", own("done", number), run(&counts, entries.iter().map(values).collect()))
        };
        format!(
            "{{ {}long {done} = 0; if (__polygpu_omp_device(&{site}, {device})) {{ {}{offload} }} if (!{done}){}",
            self.site(number),
            constant_arrays(number, entries),
            self.on_host(number),
            done = own("done", number),
        )
    }

    /// Keeps the values that the call has at the directive, for a task that may run later.
    fn target_task(
        &self,
        number: usize,
        entries: &[Entry],
        counts: [String; 4],
        run: impl Fn(&[String], Vec<[String; 3]>) -> String,
    ) -> String {
        let (shape, done) = (own("shape", number), own("done", number));
        let kept_counts: Vec<String> = (0..counts.len()).map(|index| format!("{shape}[{index}]")).collect();
        let kept = |index| VARIABLE_ARRAYS.map(|(_, what)| format!("{}[{index}]", own(what, number)));
        let mut declarations = variable_arrays(number, entries) + &array("long", &shape, counts.into_iter());
        let mut run = run(&kept_counts, (0..entries.len()).map(kept).collect()) + ";";
        if self.directive(number).clause(&ClauseKind::Nowait).is_none() {
            return declarations + &self.task(number, &format!(" shared({shape}, {done})"), &format!("{done} = {run}"));
        }
        for index in (0..entries.len()).filter(|&index| entries[index].flags & map::PRIVATE != 0) {
            let [base, pointer, size] = kept(index);
            declarations += &format!("{base} = {pointer} = __polygpu_snapshot({base}, {size}); ");
            run += &format!(" __builtin_free({base});");
        }
        format!("{declarations}{done} = 1; {}", self.task(number, &format!(" firstprivate({shape})"), &run))
    }
}
