//! Pictures of a kernel's tiles, as SVG. They are schematic: the labels have the true numbers.

use super::counted;
use super::html::{escaped, prose};

pub enum Picture {
    /// The axes come x first.
    Grid {
        axes: Vec<Extent>,
        operands: Vec<Operand>,
    },
    TimeTiles {
        time: String,
        across: String,
        steps: usize,
        loaded: i64,
        stored: i64,
    },
    Wavefront {
        down: String,
        across: String,
    },
}

/// A block along one axis.
pub struct Extent {
    pub name: String,
    pub threads: u32,
    pub points: u32,
}

/// A tile in shared memory.
#[derive(PartialEq, Eq)]
pub struct Operand {
    pub label: String,
    /// Whether it differs between threads along x, and along y.
    pub moves: [bool; 2],
}

const WIDTH: f64 = 320.0;
/// More threads than this along one axis would be drawn as a smear.
const MOST_CELLS: u32 = 32;

/// Left, top, width and height.
type Area = [f64; 4];

#[derive(Default)]
struct Canvas(String);

impl Canvas {
    fn rectangle(&mut self, class: &str, [x, y, width, height]: Area) {
        self.0 += &format!(r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#);
    }

    fn label(&mut self, [x, y]: [f64; 2], text: &str) {
        self.0 += &format!(r#"<text x="{x:.1}" y="{y:.1}">{}</text>"#, escaped(text));
    }

    /// Reads downwards.
    fn side_label(&mut self, [x, y]: [f64; 2], text: &str) {
        self.0 += &format!(r#"<text transform="translate({x:.1} {y:.1}) rotate(90)">{}</text>"#, escaped(text));
    }

    /// Cuts an area into so many columns and rows, each cell with the class that its column and row give.
    fn cells(
        &mut self,
        [x, y, width, height]: Area,
        [columns, rows]: [u32; 2],
        class: impl Fn(u32, u32) -> &'static str,
    ) {
        let (wide, high) = (width / f64::from(columns), height / f64::from(rows));
        for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
            self.rectangle(class(column, row), [x + wide * f64::from(column), y + high * f64::from(row), wide, high]);
        }
    }

    /// Draws the lines of such cells, as one path.
    fn lattice(&mut self, [x, y, width, height]: Area, [columns, rows]: [u32; 2]) {
        let part = |index: u32, count: u32| f64::from(index) / f64::from(count);
        let upright = (1..columns).map(|column| format!("M{:.1} {y}v{height}", x + width * part(column, columns)));
        let level = (1..rows).map(|row| format!("M{x} {:.1}h{width}", y + height * part(row, rows)));
        self.0 += &format!(r#"<path class="lattice" d="{}"/>"#, upright.chain(level).collect::<String>());
    }

    fn figure(self, height: f64, caption: &str) -> String {
        format!(
            "<figure><svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{}\">{}</svg>\
             <figcaption>{}</figcaption></figure>\n",
            escaped(&caption.replace('`', "")),
            self.0,
            prose(caption),
        )
    }
}

impl Picture {
    pub fn figures(&self) -> String {
        match self {
            Picture::Grid { axes, operands } => all_blocks(axes) + &one_block(axes, operands),
            Picture::TimeTiles { time, across, steps, loaded, stored } => {
                trapezoids(time, across, *steps, *loaded, *stored)
            }
            Picture::Wavefront { down, across } => diagonals(down, across),
        }
    }
}

fn all_blocks(axes: &[Extent]) -> String {
    let (mut canvas, rows) = (Canvas::default(), if axes.len() > 1 { 4 } else { 1 });
    let area = [28.0, 26.0, 280.0, 40.0 * f64::from(rows)];
    canvas.cells(area, [6, rows], |column, row| if (column, row) == (2, rows / 3) { "chosen" } else { "tile" });
    canvas.label([168.0, 12.0], &format!("{} →", axes[0].name));
    if let Some(down) = axes.get(1) {
        canvas.side_label([12.0, 26.0 + area[3] / 2.0], &format!("{} →", down.name));
    }
    let deep = axes.get(2).map(|deep| format!(", for {} of `{}`", counted(deep.size() as usize, "value"), deep.name));
    let caption =
        format!("All iterations{}, cut into tiles. Each tile is the work of one block.", deep.unwrap_or_default());
    canvas.figure(area[1] + area[3] + 6.0, &caption)
}

impl Extent {
    fn size(&self) -> u32 {
        self.threads * self.points
    }
}

fn one_block(axes: &[Extent], operands: &[Operand]) -> String {
    let labels = |moves: &[[bool; 2]]| {
        let chosen = operands.iter().filter(|operand| moves.contains(&operand.moves));
        chosen.map(|operand| &*operand.label).collect::<Vec<_>>().join(", ")
    };
    let (above, beside) = (labels(&[[true, false], [true, true], [false, false]]), labels(&[[false, true]]));
    let (mut canvas, room) = (Canvas::default(), |label: &str| if label.is_empty() { 0.0 } else { 34.0 });
    let (left, top) = (12.0 + room(&beside), 6.0 + room(&above));
    let is_square = axes.get(1).is_some_and(|down| down.size() >= axes[0].size());
    let [width, height] = match axes.len() {
        1 => [280.0, 40.0],
        _ if is_square => [160.0, 160.0],
        _ => [280.0 - room(&beside), 110.0],
    };
    let left = left + (280.0 - room(&beside) - width) / 2.0;
    let threads = [0, 1].map(|axis| axes.get(axis).map_or(1, |axis| axis.threads.min(MOST_CELLS)));
    canvas.rectangle("chosen", [left, top, width, height]);
    canvas.lattice([left, top, width, height], threads);
    canvas.rectangle("thread", [left, top, width / f64::from(threads[0]), height / f64::from(threads[1])]);
    if !above.is_empty() {
        canvas.rectangle("staged", [left, top - 32.0, width, 26.0]);
        canvas.label([left + width / 2.0, top - 19.0], &above);
    }
    if !beside.is_empty() {
        canvas.rectangle("staged", [left - 32.0, top, 26.0, height]);
        canvas.side_label([left - 19.0, top + height / 2.0], &beside);
    }
    let measure = |axis: &Extent| format!("{} of {}", counted(axis.size() as usize, "value"), axis.name);
    canvas.label([left + width / 2.0, top + height + 14.0], &measure(&axes[0]));
    if let Some(down) = axes.get(1) {
        canvas.side_label([left + width + 14.0, top + height / 2.0], &measure(down));
    }
    let [threads, points] = [|axis: &Extent| axis.threads, |axis: &Extent| axis.points]
        .map(|count: fn(&Extent) -> u32| axes.iter().map(count).product::<u32>() as usize);
    let staged = if operands.is_empty() { "" } else { " The bars are tiles in shared memory." };
    let (threads, points) = (counted(threads, "thread"), counted(points, "iteration"));
    canvas.figure(
        top + height + 26.0,
        &format!("One block of {threads}. The solid cell is one thread, with {points}.{staged}"),
    )
}

fn trapezoids(time: &str, across: &str, steps: usize, loaded: i64, stored: i64) -> String {
    let (mut canvas, [top, bottom], [owned, halo]) = (Canvas::default(), [44.0, 144.0], [80.0, 22.0]);
    for (position, class) in [(0.0, "tile"), (2.0, "tile"), (1.0, "chosen")] {
        let (first, last) = (52.0 + position * owned, 52.0 + (position + 1.0) * owned);
        let corners = format!("{},{top} {},{top} {last},{bottom} {first},{bottom}", first - halo, last + halo);
        canvas.0 += &format!(r#"<polygon class="{class} overlapping" points="{corners}"/>"#);
    }
    canvas.lattice([52.0, top, 3.0 * owned, bottom - top], [1, steps.min(MOST_CELLS as usize) as u32]);
    canvas.label([172.0, 10.0], &format!("{across} →"));
    canvas.label([172.0, top - 11.0], &format!("{loaded} cells loaded"));
    canvas.label([172.0, bottom + 13.0], &format!("{stored} cells stored"));
    canvas.side_label([12.0, (top + bottom) / 2.0], &format!("{time} →"));
    let steps = counted(steps, "step");
    canvas.figure(
        bottom + 26.0,
        &format!("Three blocks, for {steps}. Each step loses cells at the edges, so tiles overlap."),
    )
}

fn diagonals(down: &str, across: &str) -> String {
    let (mut canvas, [columns, rows], side) = (Canvas::default(), [7, 4], 40.0);
    let area = [28.0, 26.0, side * f64::from(columns), side * f64::from(rows)];
    canvas.cells(area, [columns, rows], |column, row| if column + row == 3 { "chosen" } else { "tile" });
    for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
        let middle = [area[0] + side * (f64::from(column) + 0.5), area[1] + side * (f64::from(row) + 0.5)];
        canvas.label(middle, &(column + row + 1).to_string());
    }
    canvas.label([168.0, 12.0], &format!("{across} →"));
    canvas.side_label([12.0, area[1] + area[3] / 2.0], &format!("{down} →"));
    canvas.figure(area[1] + area[3] + 6.0, "Each tile has the number of its launch. Those of one diagonal run at once.")
}
