"""Puts kiln's fused operators in an Inductor graph."""

import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import argsort_sym
from torch._prims_common import suggest_memory_format
from torch.fx import Graph, Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from kiln.torch._array import FLOATS, Declined, order_of, require
from kiln.torch._inductor import operators
from kiln.torch._inductor.epilogue import Epilogue, Input, have_one_shape, value_of

aten = torch.ops.aten

_PRODUCTS = (aten.mm.default, aten.bmm.default, aten.addmm.default, aten.baddbmm.default)
_ATTENTIONS = (
    aten._scaled_dot_product_cudnn_attention.default,
    aten._scaled_dot_product_efficient_attention.default,
    aten._scaled_dot_product_flash_attention.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default,
)


def rewrite(graph: Graph, device_types: Sequence[str]) -> None:
    rewriter = _Rewriter(graph)
    for node in list(graph.nodes):
        if node.target is aten.convolution.default:
            fuse = rewriter.fuse_convolution
        elif node.target in _PRODUCTS:
            fuse = rewriter.fuse_product
        elif node.target in _ATTENTIONS:
            fuse = rewriter.replace_attention
        else:
            continue
        with contextlib.suppress(Declined):
            first = value_of(node.args[0])
            require(first.device.type in device_types and first.dtype in FLOATS, "it is not kiln's")
            fuse(node)


class _Rewriter:
    """Its public methods raise Declined only before they have changed anything."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.positions = {node: position for position, node in enumerate(graph.nodes)}
        self.mutations = [at for node, at in self.positions.items() if _mutates(node)]
        self.with_fixed_strides = _with_fixed_strides(graph)

    @functools.cached_property
    def prefers_channels_last(self) -> bool:
        """Inductor would choose this for the convolutions that it no longer sees."""
        return bool(GraphLowering.decide_layout_opt(self.graph.owning_module, is_inference=True))

    def fuse_convolution(self, node: Node) -> None:
        x, w, bias, *attributes = node.args
        y = value_of(node)
        require(
            not any(isinstance(each, Node) for each in tree_leaves(attributes)), "a stride varies"
        )
        is_image = y.dim() == 4 and self.prefers_channels_last
        layout = torch.channels_last if is_image else suggest_memory_format(y)
        epilogue = Epilogue(node)
        if bias is not None:
            epilogue.add_bias(bias, ones_after=y.dim() - 2)
        epilogue = epilogue.longest(self.positions)
        require(epilogue.terms, "there is nothing to fuse")
        self._fuse(epilogue, operators.CONVOLUTION, [x, w, *attributes], order_of(layout, y.dim()))

    def fuse_product(self, node: Node) -> None:
        *addend, a, b = node.args
        require(all(factor == 1 for factor in node.kwargs.values()), "it has alpha or beta")
        epilogue = Epilogue(node)
        if addend:
            epilogue.add_bias(addend[0])
        epilogue = epilogue.longest(self.positions)
        require(epilogue.last is not node, "there is nothing to fuse")
        self._fuse(epilogue, operators.PRODUCT, [a, b], list(range(value_of(node).dim())))

    def replace_attention(self, node: Node) -> None:
        """In inference. A backward pass needs the other results, which are PyTorch's secret."""
        reads = [(each.target, each.args[1:]) for each in node.users]
        require(reads == [(operator.getitem, (0,))], "its other results are read")
        [result] = node.users
        names = (each.name for each in node.target._schema.arguments)
        given = dict(zip(names, node.args)) | node.kwargs
        q, k, v = node.args[:3]
        mask = given.get("attn_bias") or given.get("attn_mask")
        is_causal, scale = given.get("is_causal", False), given.get("scale")
        require(not given.get("dropout_p") and not isinstance(scale, Node), "it is not kiln's")
        # PyTorch's kernels put the diagonal of other shapes in different corners.
        is_square = statically_known_true(value_of(q).size(2) == value_of(k).size(2))
        require(not is_causal or (is_square and mask is None), "its causal mask is not plain")
        y = value_of(result)
        order = argsort_sym(y.fake_mode.shape_env, y.stride())[::-1]
        with self.graph.inserting_before(node):
            ours = self._call(
                operators.ATTENTION, node, q, k, v, mask, is_causal, scale, y.dtype, order
            )
        self._replace([node, result], ours)

    def _fuse(self, epilogue: Epilogue, fused: Any, arguments: list[Any], order: list[int]) -> None:
        producer, last = epilogue.producer, epilogue.last
        # The work moves to where the last consumer was.
        require(all(at > self.positions[last] for at in self.mutations), "an operand may change")
        require(last not in self.with_fixed_strides, "its layout must not change")
        with self.graph.inserting_before(last):
            inputs = [self._lined_up(each, last) for each in epilogue.inputs]
            dtype = value_of(last).dtype
            result = self._call(fused, last, *arguments, epilogue.expression, inputs, dtype, order)
            if not have_one_shape(last, producer):
                reshape = next(each for each in epilogue.names if have_one_shape(each, last))
                result = self._call(aten.reshape.default, last, result, reshape.args[1])
        self._replace(list(epilogue.names), result)

    def _lined_up(self, tensor: Input, place: Node) -> Node:
        node = tensor.node
        for _ in range(tensor.ones_after):
            node = self._call(aten.unsqueeze.default, place, node, -1)
        if tensor.shape is not None:
            node = self._call(aten.reshape.default, place, node, list(tensor.shape))
        return node

    def _call(self, target: Any, place: Node, *args: Any) -> Node:
        node = self.graph.call_function(target, args)
        with value_of(args[0]).fake_mode:
            node.meta["val"] = target(*map_arg(args, lambda each: each.meta["val"]))
        self.positions[node] = self.positions[place]
        return node

    def _replace(self, nodes: list[Node], result: Node) -> None:
        """Also erases whatever only those nodes read, such as the arithmetic that was inlined."""
        nodes[-1].replace_all_uses_with(result)
        unread = {nodes[-1]}
        while unread:
            node = unread.pop()
            sources = node.all_input_nodes
            self.graph.erase_node(node)
            unread |= {
                each
                for each in sources
                if not each.users and (each in nodes or not each.is_impure())
            }


def _mutates(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _with_fixed_strides(graph: Graph) -> set[Node]:
    """The nodes whose layout decides what an as_strided reads."""
    nodes: set[Node] = set()
    for node in reversed(graph.nodes):
        if not isinstance(node.target, torch._ops.OpOverload):
            continue
        passes_layout_on = node.target.is_view or torch.Tag.pointwise in node.target.tags
        if "as_strided" in node.target.name() or (node in nodes and passes_layout_on):
            nodes.update(node.all_input_nodes)
    return nodes
