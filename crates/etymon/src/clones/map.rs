//! What was compared, as points on a plane in the colours of their groups.

use etymon_core::limits::clones::PLOTTED_POINTS;

use super::{Compared, Found};
use crate::plot::{Point, Projection, Scatter, project};

/// With more points, the labels show only on hovering.
const LABELLED_POINTS: usize = 80;

pub(super) fn draw(all: &Compared, groups: &[Found], projection: Projection) -> Scatter {
    let count = all.members.len();
    let mut group_of = vec![None; count];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&(place, _)| group_of[place] = Some(number));
    }
    let shown = count.min(PLOTTED_POINTS);
    let places = Vec::from_iter((0..shown).map(|number| number * count / shown));
    let vectors: Vec<Vec<f32>> =
        places.iter().map(|&it| all.vectors[it].unit_vector().collect()).collect();
    let positions = project(&Vec::from_iter(vectors.iter().map(Vec::as_slice)), projection);
    let point = |(place, at): (usize, [f32; 2])| {
        let location = &all.members[place].location;
        let label = match (&location.function, &location.id) {
            (Some(function), _) => format!("{} {location}", function.name),
            (None, Some(id)) => id.clone(),
            (None, None) => location.to_string(),
        };
        Point { at, label, group: group_of[place] }
    };
    Scatter {
        title: format!("{shown} of the {count} compared, coloured by group"),
        points: places.into_iter().zip(positions).map(point).collect(),
        hide_labels: shown > LABELLED_POINTS,
        ..Scatter::default()
    }
}
