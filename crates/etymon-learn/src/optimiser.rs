//! AdamW, and Muon for hidden matrices where the schedule asks for it. Each group of parameters has
//! its own learning rate.

use burn::module::{AutodiffModule, ModuleVisitor, Param};
use burn::optim::adaptor::OptimizerAdaptor;
use burn::optim::decay::WeightDecayConfig;
use burn::optim::{AdamW, AdamWConfig, AdjustLrFn, GradientsParams, Muon, MuonConfig, Optimizer};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;

use crate::Schedule;

/// How a parameter learns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Group {
    /// It is a matrix between two hidden layers, which suits Muon.
    pub is_hidden: bool,
    /// A multiple of the schedule's rate.
    pub rate: f64,
}

impl Group {
    /// Takes the weight of a linear layer that is not thin for a hidden matrix.
    pub fn usual(path: &[String], shape: &[usize]) -> Self {
        let is_matrix = shape.len() == 2 && shape.iter().all(|&size| size >= 16);
        Self { is_hidden: is_matrix && path.last().is_some_and(|name| name == "weight"), rate: 1.0 }
    }
}

/// Gives a parameter's group from its path in the model and its shape.
pub type Grouping<'a> = &'a dyn Fn(&[String], &[usize]) -> Group;

pub struct Optimiser<B: AutodiffBackend, M: AutodiffModule<B>> {
    pub adam: OptimizerAdaptor<AdamW, M, B>,
    pub muon: OptimizerAdaptor<Muon<B::InnerBackend>, M, B>,
    learning_rate: f64,
    muon_rate: Option<f64>,
}

impl<B: AutodiffBackend, M: AutodiffModule<B>> Optimiser<B, M> {
    pub fn new(&Schedule { learning_rate, muon_rate, weight_decay, .. }: &Schedule) -> Self {
        let adam = match muon_rate {
            Some(_) => AdamWConfig::new().with_weight_decay(0.0).with_beta_2(0.99),
            None => AdamWConfig::new().with_weight_decay(weight_decay),
        };
        let muon = MuonConfig::new()
            .with_weight_decay(Some(WeightDecayConfig::new(weight_decay)))
            .with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW)
            .with_ns_steps(4);
        Self { adam: adam.with_epsilon(1e-8).init(), muon: muon.init(), learning_rate, muon_rate }
    }

    /// `now` takes a rate of the schedule to what it is at this step.
    pub fn step(
        &mut self,
        mut model: M,
        gradients: GradientsParams,
        group: Grouping,
        now: &dyn Fn(f64) -> f64,
    ) -> M {
        let mut sorter = Sorter { gradients, group, path: Vec::new(), sorted: Vec::new() };
        model.visit(&mut sorter);
        for (group, gradients) in sorter.sorted {
            model = match self.muon_rate.filter(|_| group.is_hidden) {
                Some(rate) => self.muon.step(now(rate * group.rate), model, gradients),
                None => self.adam.step(now(self.learning_rate * group.rate), model, gradients),
            };
        }
        model
    }
}

/// Sorts gradients by their parameters' groups.
struct Sorter<'a> {
    gradients: GradientsParams,
    group: Grouping<'a>,
    path: Vec<String>,
    sorted: Vec<(Group, GradientsParams)>,
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Sorter<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<B, D>>) {
        let Some(gradient) = self.gradients.remove::<B::InnerBackend, D>(parameter.id) else {
            return;
        };
        let group = (self.group)(&self.path, &gradient.dims());
        let place =
            self.sorted.iter().position(|(known, _)| *known == group).unwrap_or_else(|| {
                self.sorted.push((group, GradientsParams::new()));
                self.sorted.len() - 1
            });
        self.sorted[place].1.register(parameter.id, gradient);
    }
}
