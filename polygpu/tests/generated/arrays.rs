//! Arrays, in the ways that C programs lay them out. The kernel reaches each through a macro: `A1(i, j)`.

use fastrand::Rng;

use crate::program::{Call, Program, SIZES, Size};

/// A subscript, whose value is at least 0 and less than the sum of `sizes` and `extra`.
#[derive(Clone, PartialEq)]
pub struct Subscript {
    pub text: String,
    pub sizes: Vec<Size>,
    pub extra: usize,
}

impl Subscript {
    pub fn below(text: impl Into<String>, size: Size) -> Subscript {
        Subscript { text: text.into(), sizes: vec![size], extra: 0 }
    }

    pub fn constant(value: usize) -> Subscript {
        Subscript { text: value.to_string(), sizes: Vec::new(), extra: value + 1 }
    }

    /// For a loop whose bounds keep the sum inside the same extent.
    pub fn offset(&self, by: i32) -> Subscript {
        let text = if by == 0 { self.text.clone() } else { format!("{} {by:+}", self.text) };
        Subscript { text, ..self.clone() }
    }

    fn stretched(&self, stride: usize, offset: usize) -> Subscript {
        let text = format!("{stride} * ({}) + {offset}", self.text);
        Subscript { text, sizes: self.sizes.repeat(stride), extra: self.extra * stride + offset }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Flat,
    Restrict,
    VariableLength,
    /// One field of an array of structs.
    Field,
    /// The pointer and the row lengths are loaded from a struct.
    Described,
    Global,
    Local,
    /// A matrix as an array of pointers to its rows.
    Rows,
    /// Flat, and passed with its size, for `map` clauses.
    Mapped,
}

/// What an array holds at first. The values are the letters that the harness knows them by.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Content {
    Reals = b'r',
    /// Reals with the values -3 to 3.
    Exact = b'e',
    /// From 0 to 99.
    Integers = b'i',
    /// Each is 0 to 3 more than the one before, or than 0.
    Ascending = b'a',
}

pub struct Array {
    name: String,
    element: &'static str,
    layout: Layout,
    /// The subscripts of each dimension.
    uses: Vec<Vec<Subscript>>,
    /// Unused elements at the end of each row.
    padding: usize,
    is_written: bool,
    content: Content,
    /// Its values are subscripts, so nothing may overwrite them.
    is_index: bool,
}

/// An index into [`Program::arrays`].
pub type ArrayId = usize;

impl Program {
    pub fn array(&mut self, rank: usize) -> ArrayId {
        use Layout::*;
        let usual =
            self.arrays.first().map(|first| first.layout).filter(|it| !matches!(it, Local | Rows) && self.rng.bool());
        let any = self.pick(&[Flat, Flat, Flat, Restrict, VariableLength, VariableLength, Field, Described, Global]);
        let any = if rank == 2 && self.chance(10) { Rows } else { any };
        let narrower = match self.element {
            "double" => "float",
            "long" | "int" => self.pick(&["short", "signed char"]),
            "unsigned" => "unsigned char",
            same => same,
        };
        let element = if self.chance(12) { narrower } else { self.element };
        let (name, padding) = (self.name("A"), self.pick(&[0, 0, 0, 1, 3]));
        let (layout, uses) = (usual.unwrap_or(any), vec![Vec::new(); rank]);
        let content = match self.is_real() {
            true if self.is_exact => Content::Exact,
            true => Content::Reals,
            false => Content::Integers,
        };
        self.arrays.push(Array { name, element, layout, uses, padding, is_written: false, content, is_index: false });
        self.arrays.len() - 1
    }

    fn changed_array(&mut self, rank: usize, change: impl FnOnce(&mut Array)) -> ArrayId {
        let array = self.array(rank);
        change(&mut self.arrays[array]);
        array
    }

    pub fn index_array(&mut self, rank: usize, element: &'static str, content: Content) -> ArrayId {
        self.changed_array(rank, |array| {
            (array.element, array.content, array.is_index) = (element, content, true);
            // The harness fills a struct's other fields too, which would triple the steps.
            if array.layout == Layout::Field {
                array.layout = Layout::Flat;
            }
        })
    }

    pub fn mapped_array(&mut self, rank: usize) -> ArrayId {
        self.changed_array(rank, |array| (array.layout, array.is_written) = (Layout::Mapped, true))
    }

    /// All of a mapped array, as an item of a clause.
    pub fn section(&self, array: ArrayId) -> String {
        format!("{0}[0:{0}_count]", self.arrays[array].name.to_lowercase())
    }

    /// Moves each pointer to the variable before it. The arrays must be made alike in the end.
    pub fn rotate(&mut self, arrays: &[ArrayId]) {
        let mut names = Vec::from_iter(arrays.iter().map(|&array| self.arrays[array].name.to_lowercase()));
        let first = format!("void *held = {};", names[0]);
        names.push("held".to_owned());
        let moves: String = names.windows(2).map(|pair| format!(" {} = {};", pair[0], pair[1])).collect();
        self.line(format!("{{ {first}{moves} }}"));
    }

    /// Gives these one type and shape, with room for every use of each.
    pub fn make_alike(&mut self, arrays: &[ArrayId]) {
        let first = &self.arrays[arrays[0]];
        let (element, padding) = (first.element, first.padding);
        let layout =
            if matches!(first.layout, Layout::Rows | Layout::VariableLength) { first.layout } else { Layout::Flat };
        let all_uses =
            |dimension: usize| arrays.iter().flat_map(|&it| self.arrays[it].uses[dimension].clone()).collect();
        let uses: Vec<Vec<Subscript>> = (0..first.uses.len()).map(all_uses).collect();
        for &array in arrays {
            let array = &mut self.arrays[array];
            (array.element, array.padding, array.layout) = (element, padding, layout);
            (array.uses, array.is_written) = (uses.clone(), true);
        }
    }

    /// An array whose elements the kernel writes before it reads them, so that it can be a local variable.
    pub fn scratch_array(&mut self, rank: usize) -> ArrayId {
        let array = self.array(rank);
        if self.chance(50) {
            self.arrays[array].layout = Layout::Local;
        }
        array
    }

    pub fn rank(&self, array: ArrayId) -> usize {
        self.arrays[array].uses.len()
    }

    pub fn read(&mut self, array: ArrayId, subscripts: &[&Subscript]) -> String {
        let array = &mut self.arrays[array];
        assert_eq!(array.uses.len(), subscripts.len());
        array.uses.iter_mut().zip(subscripts).for_each(|(uses, &subscript)| uses.push(subscript.clone()));
        self.volumes.push(array.uses.iter().filter_map(|uses| uses.last()?.sizes.first().copied()).collect());
        format!("{}({})", array.name, subscripts.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(", "))
    }

    /// Mostly one element. Otherwise the sum of a few that lie near a multiple of one subscript, which gives tiles
    /// gaps and halos.
    pub fn read_window(&mut self, array: ArrayId, subscripts: &[&Subscript]) -> String {
        if !self.chance(15) {
            return self.read(array, subscripts);
        }
        let (dimension, stride) = (self.rng.usize(..subscripts.len()), self.pick(&[1, 1, 2, 3, 4, 6]));
        let mut taps = Vec::new();
        for _ in 0..self.rng.usize(1..4) {
            let (stretched, mut moved) =
                (subscripts[dimension].stretched(stride, self.rng.usize(..7)), subscripts.to_vec());
            moved[dimension] = &stretched;
            taps.push(self.read(array, &moved));
        }
        format!("((T){})", taps.join(" + "))
    }

    pub fn written(&mut self, array: ArrayId, subscripts: &[&Subscript]) -> String {
        self.arrays[array].is_written = true;
        self.read(array, subscripts)
    }

    /// An element of a new array.
    pub fn input(&mut self, subscripts: &[&Subscript]) -> String {
        let array = self.array(subscripts.len());
        self.read(array, subscripts)
    }

    pub fn output(&mut self, subscripts: &[&Subscript]) -> String {
        let array = self.array(subscripts.len());
        self.written(array, subscripts)
    }
}

#[derive(Default)]
pub struct Declared {
    pub at_file_scope: String,
    pub parameters: Vec<String>,
    pub local: String,
}

impl Array {
    fn extent(&self, dimension: usize, call: &Call) -> usize {
        let needed = |it: &Subscript| it.sizes.iter().map(|&size| call.sizes[size]).sum::<usize>() + it.extra;
        self.uses[dimension].iter().map(needed).max().unwrap_or(0)
    }

    /// The size parameter that is a dimension's length, if there is one.
    fn natural_length(&self, dimension: usize, calls: &[Call]) -> Option<Size> {
        let fits = |size: Size, call: &Call| {
            self.extent(dimension, call) == call.sizes[size]
                && (call.sizes[size] > 0 || self.layout != Layout::VariableLength)
        };
        (0..SIZES.len()).find(|&size| self.padding == 0 && calls.iter().all(|call| fits(size, call)))
    }

    fn length(&self, dimension: usize, call: &Call, calls: &[Call]) -> usize {
        match self.layout {
            Layout::Global | Layout::Local => calls.iter().map(|it| self.extent(dimension, it)).fold(1, usize::max),
            _ if self.natural_length(dimension, calls).is_some() => self.extent(dimension, call),
            _ => (self.extent(dimension, call) + self.padding).max(1),
        }
    }

    /// How many scalars lie between the first and the last that the kernel may touch.
    fn count(&self, call: &Call, calls: &[Call]) -> usize {
        let dimensions = 0..self.uses.len();
        if matches!(self.layout, Layout::Global | Layout::Rows) {
            return dimensions.map(|dimension| self.length(dimension, call, calls)).product();
        }
        let last = dimensions.into_iter().try_fold(0, |outer, dimension| {
            Some(outer * self.length(dimension, call, calls) + self.extent(dimension, call).checked_sub(1)?)
        });
        last.map_or(0, |last| (last + 1) * if self.layout == Layout::Field { 3 } else { 1 })
    }

    /// A global has room for the longest side of any call in each dimension, which can be far more than one call needs.
    pub fn avoid_huge_global(&mut self, calls: &[Call]) {
        if self.layout == Layout::Global && self.count(&calls[0], calls) > 2_000_000 {
            self.layout = Layout::Flat;
        }
    }

    /// The inner dimensions whose lengths are passed along with the array.
    fn passed_lengths(&self, calls: &[Call]) -> Vec<usize> {
        let is_passed = |&it: &usize| self.layout == Layout::Described || self.natural_length(it, calls).is_none();
        (1..self.uses.len()).filter(is_passed).collect()
    }

    pub fn declare(&self, calls: &[Call]) -> Declared {
        let Array { name: upper, element, layout, .. } = self;
        let (name, rank) = (upper.to_lowercase(), self.uses.len());
        let length = |dimension: usize| match self.natural_length(dimension, calls) {
            _ if *layout == Layout::Described => format!("{name}->lengths[{}]", dimension - 1),
            Some(size) => SIZES[size].to_owned(),
            None => format!("{name}_length{dimension}"),
        };
        let subscripts = &["x", "y", "z", "w"][..rank];
        let flat =
            (1..rank).fold("(x)".to_owned(), |outer, it| format!("({outer} * {} + ({}))", length(it), subscripts[it]));
        let nested: String = subscripts.iter().map(|it| format!("[{it}]")).collect();
        let fixed: String = (0..rank).map(|it| format!("[{}]", self.length(it, &calls[0], calls))).collect();
        let mut declared = Declared::default();
        let (parameter, element_text) = match layout {
            Layout::Rows => (Some(format!("{element} **{name}")), format!("{name}{nested}")),
            Layout::Flat | Layout::Mapped => (Some(format!("{element} *{name}")), format!("{name}[{flat}]")),
            Layout::Restrict => (Some(format!("{element} *restrict {name}")), format!("{name}[{flat}]")),
            Layout::VariableLength => {
                let rows: String = (1..rank).map(|it| format!("[{}]", length(it))).collect();
                (Some(format!("{element} {name}[]{rows}")), format!("{name}{nested}"))
            }
            Layout::Field => {
                declared.at_file_scope = format!("struct {name} {{ {element} before, value, after; }};\n");
                (Some(format!("struct {name} *{name}")), format!("{name}[{flat}].value"))
            }
            Layout::Described => {
                declared.at_file_scope = format!("struct {name} {{ {element} *data; S lengths[3]; }};\n");
                (Some(format!("const struct {name} *{name}")), format!("{name}->data[{flat}]"))
            }
            Layout::Global => {
                declared.at_file_scope = format!("static {element} {name}{fixed};\n");
                (None, format!("{name}{nested}"))
            }
            Layout::Local => {
                let variable = (0..rank).map(|it| Some(format!("[{} + 1]", SIZES[self.natural_length(it, calls)?])));
                let lengths = variable.collect::<Option<String>>().unwrap_or(fixed);
                declared.local = format!("    {element} {name}{lengths};\n");
                (None, format!("{name}{nested}"))
            }
        };
        declared.at_file_scope += &format!("#define {upper}({}) {element_text}\n", subscripts.join(", "));
        if parameter.is_some() && *layout != Layout::Described {
            declared.parameters.extend(self.passed_lengths(calls).into_iter().map(|it| format!("S {}", length(it))));
        }
        declared.parameters.extend(parameter);
        declared.parameters.extend((*layout == Layout::Mapped).then(|| format!("size_t {name}_count")));
        declared
    }
}

#[derive(Default)]
pub struct Passed {
    pub before: Vec<String>,
    pub arguments: Vec<String>,
    pub after: Vec<String>,
}

/// Makes the arrays of one call, and prints them afterwards. If `may_overlap`, two of them share their memory.
pub fn pass(arrays: &[Array], call: &Call, calls: &[Call], may_overlap: bool, rng: &mut Rng) -> Passed {
    let may_share = |it: &&Array| {
        !it.is_index && matches!(it.layout, Layout::Flat | Layout::VariableLength | Layout::Described | Layout::Rows)
    };
    let sharing = rng.choose_multiple(arrays.iter().filter(may_share), 2);
    let sharing =
        if may_overlap && sharing.len() == 2 && sharing[0].element == sharing[1].element { sharing } else { vec![] };
    let mut passed = Passed::default();
    for array in arrays.iter().filter(|array| array.layout != Layout::Local) {
        let (name, element, count) = (array.name.to_lowercase(), array.element, array.count(call, calls));
        let kind = format!("sizeof({element}), '{}'", char::from(array.content as u8));
        let (at_start, is_writable) = (u8::from(rng.u8(..3) == 0), u8::from(array.is_written));
        let mut memory = format!("fenced({count}, {kind}, {at_start}, {is_writable})");
        if sharing.iter().any(|it| it.name == array.name) {
            if !passed.before.iter().any(|line| line.contains("*both")) {
                let total: usize = sharing.iter().map(|it| it.count(call, calls) + 2).sum();
                passed.before.push(format!("{element} *both = fenced({total}, {kind}, 0, 1);"));
            }
            let other = sharing.iter().find(|it| it.name != array.name).unwrap().count(call, calls);
            memory = format!("both + {}", rng.choice([0, 0, 1, 2, other.saturating_sub(1), other]).unwrap());
        }
        if array.layout == Layout::Global {
            passed.before.push(format!("memcpy({name}, {memory}, sizeof {name});"));
        } else {
            passed.before.push(format!("void *{name} = {memory};"));
            let lengths = array.passed_lengths(calls).into_iter().map(|it| array.length(it, call, calls).to_string());
            if array.layout == Layout::Described {
                let lengths: String = lengths.map(|length| length + ", ").collect();
                passed.arguments.push(format!("&(struct {name}){{{name}, {{{lengths}}}}}"));
            } else if array.layout == Layout::Rows {
                let [height, width] = [0, 1].map(|dimension| array.length(dimension, call, calls));
                let order = rng.u8(..if may_overlap { 3 } else { 2 });
                passed
                    .arguments
                    .extend(lengths.chain([format!("rows({name}, {height}, {width} * sizeof({element}), {order})")]));
            } else {
                passed.arguments.extend(lengths.chain([name.clone()]));
                passed.arguments.extend((array.layout == Layout::Mapped).then(|| count.to_string()));
            }
        }
        passed.after.push(format!("show_array(\"{name}\", {name}, {count}, {kind});"));
    }
    passed
}
