"""Compiles an entry point and all the kernels that it calls as one piece.

Left alone, Numba optimises each function and makes machine code of it, and then does so again
inside each of its callers. Doing that once nearly halves the time. It takes Numba's internals, so
pyproject.toml caps Numba. Raise the cap once tests/engine and the playthroughs pass on a newer one.
"""

import functools
import gc
from collections.abc import Sequence
from typing import Any, TypeAlias

import llvmlite.binding as llvm
import numba
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import codegen, compiler
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Signature, templates
from numba.extending import lower_builtin

from parlour.engine.cache import Cache
from parlour.engine.fingerprint import RECIPES, name_of, named

Values: TypeAlias = Sequence[Value]  # The arguments of a call, in the code that LLVM is given.


def entry_point(function: Any) -> Any:
    options = RECIPES[function] | {"forceinline": False}  # Or its wrapper would hold a copy.
    entry = numba.njit(nogil=True, pipeline_class=_EntryCompiler, **options)(function)
    entry._cache = Cache(functools.partial(name_of, function))
    return entry


def declare(function: Any) -> None:
    """Tell Numba the types of a call to a kernel, and how to write the call's code."""
    dispatcher = functools.cache(lambda: numba.njit(function))  # It fills in default arguments.

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            parameters, arguments = dispatcher().fold_argument_types(arguments, keywords)
            return _callee(function, tuple(arguments)).signature.replace(pysig=parameters)

    def call(
        context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
    ) -> Value:
        callee = _callee(function, signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(code, callee.fndesc, signature, arguments)

    templates.infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)


@functools.cache
def _callee(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A kernel as LLVM code, for its callers to take in."""
    flags = compiler.Flags()
    options = {"nopython": True, "no_cpython_wrapper": True, "fastmath": False}
    cpu_target.options.parse_as_flags(flags, options | RECIPES[function])
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _CalleeLibrary(cpu_target.target_context.codegen(), function.__name__)
    twin = named(function, arguments)
    return compiler.compile_extra(*contexts, twin, arguments, None, flags, {}, library)


class _CalleeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Its variables are put in registers, but it is neither optimised nor made executable."""

    def _optimize_functions(self, module: Any) -> None:
        if llvm.llvm_version_info < (20,):
            super()._optimize_functions(module)  # An older Numba's passes, which take longer.
            return
        module.data_layout = self.codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects, and each collection walks them all.
        try:
            result = super().compile_extra(named(function, self.state.args))
        finally:
            if collecting:
                gc.enable()
        for environment in result._find_referenced_environments():  # For a callee's `print`.
            result.codegen.set_env(environment.env_name, environment)
        return result
