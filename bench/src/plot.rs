//! Time against fleet size, as SVG.

use std::time::Duration;

pub struct Point {
    pub nodes: usize,
    pub phasegate: Duration,
    pub bare: Duration,
}

const LEFT: f64 = 56.0;
const RIGHT: f64 = 520.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = 290.0;

pub fn svg(points: &[Point]) -> String {
    let most_nodes = points.iter().map(|point| point.nodes).max().unwrap_or(1);
    let slowest = points.iter().map(|point| point.phasegate.max(point.bare)).max().unwrap_or_default();
    let step = (slowest.as_secs_f64() / 5.0).ceil().max(1.0);
    let x = |nodes: usize| LEFT + (RIGHT - LEFT) * nodes as f64 / most_nodes as f64;
    let y = |seconds: f64| BOTTOM - (BOTTOM - TOP) * seconds / (5.0 * step);
    let text = |x: f64, y: f64, anchor: &str, colour: &str, words: String| {
        format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}" fill="{colour}">{words}</text>"#)
    };

    let mut parts = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 340" font-family="sans-serif" font-size="13">"#
            .into(),
        r#"<rect width="640" height="340" fill="white"/>"#.into(),
        text(LEFT, 24.0, "start", "black", "One NodeUpgradeJob, 100 nodes at a time, 100 ms each".into()),
        text((LEFT + RIGHT) / 2.0, 330.0, "middle", "dimgray", "nodes".into()),
    ];
    for seconds in (0..=5).map(|tick| f64::from(tick) * step) {
        parts.push(format!(r#"<path d="M{LEFT} {:.0}H{RIGHT}" stroke="gainsboro"/>"#, y(seconds)));
        parts.push(text(LEFT - 8.0, y(seconds) + 4.0, "end", "dimgray", format!("{seconds} s")));
    }
    parts.extend(points.iter().map(|point| text(x(point.nodes), 310.0, "middle", "dimgray", point.nodes.to_string())));
    for (name, colour, is_ours) in [("Phasegate", "royalblue", true), ("bare client", "chocolate", false)] {
        let place =
            |point: &Point| (x(point.nodes), y(if is_ours { point.phasegate } else { point.bare }.as_secs_f64()));
        let places: Vec<_> = points.iter().map(place).collect();
        let line: Vec<_> = places.iter().map(|(x, y)| format!("{x:.0},{y:.0}")).collect();
        parts
            .push(format!(r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#, line.join(" ")));
        parts.extend(places.iter().map(|(x, y)| format!(r#"<circle cx="{x:.0}" cy="{y:.0}" r="3" fill="{colour}"/>"#)));
        let nudge = if is_ours { -2.0 } else { 12.0 };
        parts.extend(places.last().map(|(x, y)| text(x + 10.0, y + nudge, "start", colour, name.into())));
    }
    parts.join("\n") + "\n</svg>\n"
}
