// Refunds every order that arrived damaged, as far as a person allows.
/* global shop */

export default async function refundDamaged() {
  const damaged = (await shop.orders()).filter((order) => order.damaged);
  const outcome = { refunded: [], denied: [] };
  await Promise.all(
    damaged.map(async (order) => {
      try {
        await shop.refund({ orderId: order.id });
        outcome.refunded.push(order.id);
      } catch (error) {
        if (error.code !== "DENIED") throw error;
        outcome.denied.push(order.id);
      }
    }),
  );
  return outcome;
}
