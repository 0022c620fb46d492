//! `if`, `assert` and `match`.

use super::{Context, Flow, Id, Kind, Structurer};
use crate::failure::Result;
use crate::order::NOWHERE;
use crate::syntax::{Case, ExprRef, FALSE, Pattern, Stmt, TRUE};

impl<'a> Structurer<'_, 'a> {
    /// Whether a statement in this block could be followed by the node.
    fn can_follow(&self, id: Id, context: Context) -> bool {
        (self.graph[id].scope == context.scope || self.graph.is_movable(id))
            && !self.graph.is_end(id)
            && context.innermost.is_none_or(|innermost| innermost.exit != id)
    }

    /// Where the arms of a test meet. A final statement can be repeated instead, so it comes last.
    fn meeting(&self, id: Id, context: Context) -> Option<Id> {
        let mut meetings = self.analysis.meetings(id).filter(|&it| self.can_follow(it, context));
        meetings.clone().find(|&it| self.graph[it].next[0] != NOWHERE).or_else(|| meetings.next())
    }

    /// If an `else` block always jumps away, only line numbers tell what followed it from the end of
    /// the block before it.
    fn after_else(&self, id: Id, context: Context) -> Option<Id> {
        let [first, second] = self.graph[id].next;
        let (first, second) =
            if self.analysis.is_before(first, second) { (first, second) } else { (second, first) };
        let line = self.graph[second].line;
        if !self.analysis.is_before(id, first)
            || self.graph[second].arrivals > 1
            || line <= self.graph[id].line
        {
            return None;
        }
        let is_later = |&it: &Id| self.graph[it].line > line && self.can_follow(it, context);
        self.analysis
            .between(first, second)
            .iter()
            .copied()
            .find(is_later)
            .filter(|&it| it != first)
    }

    /// The jump to write at the end of a block that could also just run off its end.
    pub(super) fn written_jump(&self, ending: Flow, context: Context) -> Option<Stmt<'a>> {
        match ending {
            Flow::To { node, is_written }
                if node == context.follow && (is_written || context.is_deep()) =>
            {
                self.jump_to(node, context)
            }
            _ => None,
        }
    }

    /// The side of a test whose code came first in the source.
    fn first_side(&self, id: Id, follow: Id, context: Context) -> usize {
        let node = &self.graph[id];
        let place = |side: usize| match node.next[side] {
            next if matches!(self.graph[next].kind, Kind::Statement(Stmt::Assert(..)))
                && self.graph[next].arrivals == 1
                && !node.is_written[1 - side] =>
            {
                (0, 0)
            }
            next if next != follow && node.is_written[side] => (0, 0),
            next if next != follow && self.jump_to(next, context).is_some() => (0, 1),
            next if next != follow => (1, self.graph[next].offset),
            _ if self.written_jump(Flow::along(node, side), context).is_some() => (0, 0),
            _ => (2, 0),
        };
        usize::from(place(1) < place(0))
    }

    pub(super) fn if_statement(
        &mut self,
        id: Id,
        test: ExprRef<'a>,
        context: Context,
    ) -> Result<Flow> {
        let meeting = self.meeting(id, context).or_else(|| self.after_else(id, context));
        if let Some(meeting) = meeting.filter(|&it| it != context.follow)
            && let Some(flow) = self.attempt(|this| this.if_before(meeting, id, test, context))?
        {
            return Ok(flow);
        }
        self.if_before(context.follow, id, test, context)
    }

    /// Writes an `if` whose blocks run on to `follow`.
    fn if_before(
        &mut self,
        follow: Id,
        id: Id,
        test: ExprRef<'a>,
        context: Context,
    ) -> Result<Flow> {
        let graph = self.graph;
        let side = self.first_side(id, follow, context);
        let (first, second) = (Flow::along(&graph[id], side), Flow::along(&graph[id], 1 - side));
        let (mut body, mut ending) = self.block(first, context.inner(follow))?;
        if let [Stmt::Assert(failed, message)] = *body
            && failed == FALSE
        {
            self.out.push(Stmt::Assert(graph.facing(test, 1 - side), message));
            return Ok(second);
        }
        // The other arm is only a jump, and this one can run on into it.
        if let [rest @ .., last] = body
            && !rest.is_empty()
            && graph[id].next[1 - side] != follow
            && self.jump_to(graph[id].next[1 - side], context) == Some(*last)
        {
            self.out.push(Stmt::If(graph.facing(test, side), rest, &[]));
            return Ok(second);
        }
        let has_more = !self.arrives(graph[id].next[1 - side], follow, context);
        if has_more && let Some(jump) = self.written_jump(ending, context) {
            (body, ending) = (self.with_jump(body, jump), Flow::Gone);
        }
        let test = graph.facing(test, side);
        let continues_chain = context.is_else && has_more && !context.is_deep();
        if matches!(ending, Flow::Gone) && !continues_chain {
            self.out.push(Stmt::If(test, body, &[]));
            return Ok(second);
        }
        let is_elif = matches!(graph[graph[id].next[1 - side]].kind, Kind::Branch(_));
        let indentation = context.indentation + usize::from(!is_elif);
        let (otherwise, other_ending) =
            self.block(second, Context { is_else: true, indentation, ..context.inner(follow) })?;
        self.out.push(Stmt::If(test, body, otherwise));
        Ok(ending.or(other_ending))
    }

    pub(super) fn match_statement(
        &mut self,
        first: Id,
        subject: ExprRef<'a>,
        context: Context,
    ) -> Result<Flow> {
        let graph = self.graph;
        let is_case = |id: Id| matches!(graph.kind(id), Some(Kind::Case { subject: None, .. }));
        let (mut headings, mut meetings) = (Vec::new(), Vec::new());
        let mut id = first;
        while let Some(&Kind::Case { pattern, .. }) =
            graph.kind(id).filter(|_| headings.is_empty() || is_case(id))
        {
            self.budget.spend(1)?;
            meetings.extend(self.analysis.meetings(id));
            let [after, mut next] = graph[id].next;
            // Only a guard keeps a wildcard from being the default, which has no node.
            let is_wildcard = *pattern == Pattern::Wildcard;
            let (mut guard, mut body) = (is_wildcard.then_some(TRUE), Flow::to(after));
            let later =
                |[one, other]: [Id; 2]| usize::from(graph[one].offset < graph[other].offset);
            if let Kind::Branch(test) = graph[after].kind
                && graph[after].arrivals == 1
                && let Some(side) = graph[after]
                    .next
                    .iter()
                    .rposition(|&it| is_case(it) || graph.same_ending(it, next))
                    .or_else(|| is_wildcard.then(|| later(graph[after].next)))
            {
                meetings.extend(self.analysis.meetings(after));
                (guard, body) =
                    (Some(graph.facing(test, 1 - side)), Flow::to(graph[after].next[1 - side]));
                next = graph[after].next[side];
            }
            headings.push((pattern, guard, body));
            id = next;
        }
        meetings.retain(|&it| !is_case(it) && self.can_follow(it, context));
        let follow = meetings
            .into_iter()
            .max_by_key(|&it| self.analysis.ranks[it as usize])
            .unwrap_or(context.follow);
        let inside = context.inner(follow).inner(follow);
        let (mut cases, mut ending) = (Vec::new(), Flow::Gone);
        for (pattern, guard, flow) in headings {
            let (body, flow) = self.block(flow, inside)?;
            cases.push(Case { pattern, guard, body });
            ending = ending.or(flow);
        }
        let (body, flow) = self.block(Flow::to(id), inside)?;
        if !body.is_empty() || cases.last().is_some_and(|last| *last.pattern == Pattern::Wildcard) {
            cases.push(Case { pattern: &Pattern::Wildcard, guard: None, body });
        }
        self.out.push(Stmt::Match(subject, graph.arena.alloc_slice_copy(&cases)));
        Ok(ending.or(flow))
    }
}
