"""`bnlatent query`"""

import click

import bnlatent as bl
from bnlatent.cli import common, emitting, fitting, loading, reading
from bnlatent.cli.common import main
from bnlatent.support.errors import BnlatentError, about


@main.command()
@click.argument("source", metavar="NETWORK")
@click.argument("node")
@click.argument("evidence", metavar="[NODE=STATE]...", nargs=-1)
@click.option("--given", "--evidence", metavar="NODE=STATE", multiple=True, help="More evidence.")
@click.option("--data", metavar="FILE", help="Fit to this data, and add bootstrap intervals.")
@click.option("--draws", default=200, show_default=True, help="Of the bootstrap.")
@common.options(fitting.cluster, fitting.fitter, common.as_json)
def query(
    source: str,
    node: str,
    evidence: tuple[str, ...],
    given: tuple[str, ...],
    data: str | None,
    draws: int,
    cluster: str | None,
    fit_to: fitting.Fitter,
    as_json: bool,
) -> None:
    """Give the probability of each state of NODE, given the states of other nodes."""
    from bnlatent.reporting.text import frame_text

    network, values = loading.network_from(source), {}
    for text in (*evidence, *given):
        cuts = [at for at, letter in enumerate(text) if letter == "="]
        if not cuts:
            raise BnlatentError(f"Write evidence as NODE=STATE, not {text!r}.")
        cut = next((at for at in cuts if text[:at] in network.columns), cuts[0])
        if text[:cut] in values:
            raise BnlatentError(f"{text[:cut]!r} is given twice. Give it once.")
        values[text[:cut]] = text[cut + 1 :]
    if data is not None:
        from bnlatent.assessment.resampling import resample
        from bnlatent.reporting.summary import notes

        result = fit_to(network, data)
        fitting.exit_if_interrupted(result)
        bl.query(result.network, node, values)  # a faulty question is refused before the draws
        for note in notes(result):
            click.echo(f"Note: {note}", err=True)
        resampled = resample(result, draws, None, cluster, {"seed": result.options.seed})
        emitting.emit_table(resampled.query(node, values), None, as_json)
        return
    fitting.refuse_options("--data", "draws", "cluster")
    from bnlatent.data.coding import marked

    hide = click.get_current_context().params["hide"]
    network = marked(network, reading.node_names(hide, network))
    with about(source):
        answer = bl.query(network, node, values)
    if as_json:
        emitting.emit_json(answer.to_dict())
    else:
        click.echo(frame_text(answer.to_frame()))
