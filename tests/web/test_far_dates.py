from tests.billing import refund, use_billing


async def test_the_last_date_of_all_bounds_a_search_as_any_other_does(world):
    await use_billing(world)
    await world.start()
    ticket = await world.ask("bot", refund())
    for year in (3100, 5330, 9999):
        assert (await world.api("omar", f"/v1/tickets?until={year}-12-31"))["items"] == [ticket]
        assert (await world.api("omar", f"/v1/tickets?since={year}-12-31"))["items"] == []
