use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Dialect, decode};
use crate::base::diagnostic::{Findings, Source};
use crate::base::yaml::Reader;

#[derive(Debug, PartialEq, Deserialize)]
enum Shape {
    Point,
    Circle(f32),
    Line(i8, i8),
    Box { side: u32 },
}

#[derive(Debug, PartialEq, Deserialize)]
struct Pair(u8, String);

fn read<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    let (sources, mut findings) = ([Source::new("", text)], Findings::default());
    let root = Reader::new(&sources)
        .file(0, &mut findings)
        .unwrap()
        .remove(0);
    let value = decode(&root, Dialect::Topology, &mut findings);
    findings
        .into_iter()
        .next()
        .map_or_else(|| Ok(value.unwrap()), |finding| Err(finding.message))
}

#[test]
fn every_ordinary_type_decodes_quoted_or_not() {
    assert_eq!(
        read("['7', -7, 7, 0.5, 'x']"),
        Ok((7_u16, -7_i64, 7_usize, 0.5_f64, 'x'))
    );
    assert_eq!(read("[1, a]"), Ok(Pair(1, "a".into())));
    assert_eq!(
        read("{1: /a}"),
        Ok(BTreeMap::from([(NonZeroU16::MIN, PathBuf::from("/a"))]))
    );
    assert_eq!(read("'::1'"), Ok("::1".parse::<IpAddr>().unwrap()));
    let shapes = vec![
        Shape::Point,
        Shape::Circle(1.5),
        Shape::Line(-1, 1),
        Shape::Box { side: 2 },
    ];
    assert_eq!(
        read("[point, circle: 1.5, Line: [-1, 1], box: {side: 2}]"),
        Ok(shapes)
    );
}

#[test]
fn a_value_out_of_range_names_the_range() {
    assert_eq!(
        read::<u16>("65536").unwrap_err(),
        "`the file` must be a whole number from 0 to 65535, not `65536`"
    );
}
